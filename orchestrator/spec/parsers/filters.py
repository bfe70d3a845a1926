"""Parsers of the values that jobs are found by."""

from __future__ import annotations

import contextlib
import re
from datetime import UTC, date, datetime, tzinfo

from orchestrator.spec.parsers import values

MOST_LABELS = 20
# In a URL, an offset's `+` is read as a space unless it is encoded.
_SPACE_FOR_PLUS = re.compile(r"(T[0-9:.,]+) ([0-9]{2}(?::?[0-9]{2})?)$")


def timestamp(text: str, zone: tzinfo | None = UTC, fix: str = "") -> datetime:
    """Read an ISO 8601 date or time. One with no offset is in `zone`, or else in local time."""
    try:
        typed = text.strip().upper().replace(" UTC", "Z")  # As Berth's own messages write it.
        moment = datetime.fromisoformat(_SPACE_FOR_PLUS.sub(r"\1+\2", typed))
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        fix = fix or "Write it in ISO 8601, as 2026-01-31 or 2026-01-31T09:00:00Z."
        raise values.not_a(text, "a time", fix) from None


def with_end_of_day(text: str) -> str:
    """Make a date stand for its last second, as the end of a range. Leave a time as it is."""
    with contextlib.suppress(ValueError):
        return f"{date.fromisoformat(text.strip())}T23:59:59"
    return text


def labels(text: str) -> list[tuple[str, str]]:
    """Read `KEY=VALUE`, or several with commas between them, as kubectl's `--selector` takes."""
    pairs = []
    for each in text.split(","):
        key, equals, value = map(str.strip, each.partition("="))
        if not equals or key.endswith("!"):
            raise values.not_a(each, "KEY=VALUE", "Write it as team=data.")
        pairs.append((values.label_key(key), values.label_value(value.removeprefix("="))))
    return pairs
