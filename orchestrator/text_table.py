"""Lays out a table as plain text, for the command line and for a replay's summary."""

from __future__ import annotations

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows in columns. Nothing is cut or wrapped, so `grep` and `awk` work on the lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
