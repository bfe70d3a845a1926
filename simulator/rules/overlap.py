"""What a schedule does with a slot that comes while its earlier jobs are unfinished."""

from __future__ import annotations

from enum import StrEnum

MOST_WAITING = 1000


class Overlap(StrEnum):
    SKIP = "skip"
    QUEUE = "queue"
    REPLACE = "replace"
    ALLOW = "allow"

    @property
    def takes_turns(self) -> bool:
        """Whether the schedule's jobs run one at a time."""
        return self is not Overlap.ALLOW

    def skips(self, unfinished: int, *, keeps_only_latest: bool) -> bool:
        """Tell whether a slot is skipped, given the count of the schedule's unfinished jobs."""
        if self is Overlap.QUEUE:
            return unfinished > (1 if keeps_only_latest else MOST_WAITING)
        return self is Overlap.SKIP and unfinished > 0
