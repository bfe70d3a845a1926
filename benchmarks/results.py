"""What a benchmark reports."""

from __future__ import annotations

from dataclasses import dataclass, field


class WrongResult(Exception):
    """A job was lost, say, or a node overcommitted. Only this fails a run; no time does."""


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    berth: float
    baseline: str = ""
    theirs: float | None = None  # The baseline's figure, from the same run and in the same unit.
    at_least: float | None = None  # Of `score`.
    at_most: float | None = None
    is_difference: bool = False
    details: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        if self.theirs is None:
            return self.berth
        return self.berth - self.theirs if self.is_difference else self.berth / self.theirs
