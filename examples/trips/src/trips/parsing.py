"""Runs on the executors, so it has to be shipped to them."""

from datetime import datetime
from typing import NamedTuple


class Trip(NamedTuple):
    station: str
    minutes: float


def parse_trip(row: dict[str, str]) -> Trip:
    duration = datetime.fromisoformat(row["ended"]) - datetime.fromisoformat(row["started"])
    return Trip(row["station"], duration.total_seconds() / 60)
