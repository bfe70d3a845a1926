"""A remedy: what to change, the job as it is placed afterwards, and the text that says so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.check.edits import Edit, format_edits
from orchestrator.check.formatting import format_count
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies import pool_limits, tolerations
from orchestrator.check.remedies.costs import costs
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.ways import RaisedLimit, Step, Toleration
from simulator import Verdict
from simulator.autoscaling.provider import PoolKind


@dataclass(frozen=True)
class Remedy:
    """Changes to a job, its config and its pools. `str()` gives the user's text."""

    start: PlacedJob
    edits: Sequence[Edit]
    raised: Sequence[RaisedLimit]
    result: PlacedJob
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, start: PlacedJob, steps: Iterable[Step]) -> Remedy | None:
        """Take the steps in order, and place the job. Return None if they make it invalid."""
        parts = [part for step in steps for part in step]
        limits = (it for it in parts if isinstance(it, RaisedLimit))
        raised = list({(it.limit.pool, it.limit.resource): it for it in limits}.values())
        edits = [
            *tolerations.as_edits([it for it in parts if isinstance(it, Toleration)], start.job),
            *(it for it in parts if isinstance(it, Edit)),
            *pool_limits.as_edits(raised, start.config),
        ]
        in_cluster = [it for it in raised if it.limit.kind is not PoolKind.DECLARED]
        result = start.after(edits, in_cluster)
        return cls(start, edits, raised, result) if result else None

    def __str__(self) -> str:
        return "\n".join(filter(None, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield format_edits(self.edits, self.start.job)
        yield from map(pool_limits.instruction, self.raised)
        yield self._promise()
        yield from dict.fromkeys(self.notes)
        yield from costs(self.start.plan, self.result.plan)

    def _promise(self) -> str:
        verdict, outcome = self.result.verdict, Outcome.of(self.result)
        now, wanted = self.result.placement.placed, self.result.plan.instances
        is_same = verdict is self.start.verdict and verdict is not Verdict.FITS
        text = (
            f"The verdict stays `{verdict}`" if is_same else f"That makes the verdict `{verdict}`"
        )
        if verdict is Verdict.PARTIAL or (verdict is Verdict.SCALE_UP and now < wanted):
            text += f", with {now:,} of {wanted:,} executors"
            if outcome.executors > now:
                text += f" now, and {outcome.executors:,} once pools have grown"
        elif verdict is Verdict.SCALE_UP and (self.raised or is_same):
            text += ", with room for every executor"
        elif verdict is Verdict.UNKNOWN and outcome.will_run:
            text += ", but there are then nodes that suit the job, though they are not free now"
        if victims := self.result.placement.victims:
            text += f", by preempting {format_count(len(victims), 'pod')}"
        return f"{text}."
