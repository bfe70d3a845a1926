"""Formats amounts, counts and lists of names for people to read."""

from collections.abc import Sequence

from simulator.quantity import is_bytes


def format_amount(resource: str, millis: int) -> str:
    """Format thousandths of a core or of a byte, such as `0.5` or, rounded, `17.8Gi`."""
    if not is_bytes(resource):
        return f"{millis / 1000:.3f}".rstrip("0").rstrip(".")
    mebibytes = millis / 1000 / 2**20
    number, unit = (mebibytes, "Mi") if mebibytes < 1024 else (mebibytes / 1024, "Gi")
    return f"{number:.1f}".removesuffix(".0") + unit if mebibytes >= 1 else str(millis // 1000)


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, such as `1 node` or `1,200 nodes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_names(names: Sequence[str], shown: int = 3) -> str:
    """Join the names, or the first few and a count of the rest: `a, b, c and 7 more`."""
    if len(names) <= shown + 1:  # "and 1 more" would be no shorter than the name.
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown:,} more"
