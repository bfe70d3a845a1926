"""Searches for the least harmful remedy, by planning and placing the job with each candidate.

It first makes every addition that might help. Only if that gains nothing does it try harmful
candidates, the least harmful first, each at its most drastic step and with every addition too.
Of the winner it then drops what is needless, and bisects the rest for the mildest step.
"""

import bisect
import heapq
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.candidates import additions, candidates
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.remedy import Remedy
from orchestrator.check.remedies.ways import Harm, Step, Way
from simulator import Verdict

# Placements: no candidate is taken up after the first number, and none is made after the second.
_MAX_TRIED, _MAX_PLACEMENTS = 60, 150
_MAX_ROUNDS_OF_ADDITIONS = 6


def find_remedy(start: PlacedJob) -> Remedy | None:
    """Return the least harmful remedy with which the job does better, or None if none is found."""
    search = _Search(start)
    found = search.least_harmful()
    if found is None:
        return None
    trial = search.mildest(found)
    notes = [way.note for way, step in zip(trial.ways, trial.steps, strict=True) if step]
    return replace(trial.remedy, notes=notes)


def steer_driver(start: PlacedJob) -> Remedy | None:
    """Find a node selector that keeps the driver off the node that its executors need."""
    placement = start.placement
    if placement.driver_node is None or placement.tempting_node is None:
        return None
    if any(node.name == placement.driver_node for node in placement.new_nodes):
        return None
    good, bad = (start.cluster.node(it) for it in (placement.driver_node, placement.tempting_node))
    differing = [label for label in good.labels.items() if label not in bad.labels.items()]
    # A hostname ties the driver to one node, so it is tried last.
    for key, value in sorted(differing, key=lambda label: label[0].endswith("/hostname")):
        edit = Edit("job", ("driver", "podTemplate", "spec", "nodeSelector", key), value)
        remedy = Remedy.of(start, [[edit]])
        if remedy is None or remedy.result.placement.tempting_node:
            continue
        if remedy.result.placement.placed >= placement.placed:
            return remedy
    return None


class _Trial(NamedTuple):
    """Ways, the step that is taken of each, and what came of it. A dropped way's step is empty."""

    ways: Sequence[Way]
    steps: Sequence[Step]
    remedy: Remedy
    outcome: Outcome


class _Search:
    """One search for one job's remedy. It counts its placements, and makes none twice."""

    def __init__(self, start: PlacedJob) -> None:
        self._start = start
        self._before = Outcome.of(start)
        self._remedies: dict[str, Remedy | None] = {}

    def least_harmful(self) -> _Trial | None:
        """Find the least harmful ways that help, and among equals those with the best outcome."""
        untouched = _Trial((), (), Remedy(self._start, (), (), self._start), self._before)
        harmless = self._with_additions(untouched)
        if harmless.outcome > self._before:
            return harmless

        heap: list[tuple[int, int, Sequence[Way], _Trial]] = []
        order = itertools.count()

        def push_candidates(parent: _Trial) -> None:
            for candidate in candidates(parent.remedy.result):
                variants = [candidate]
                if all(way.trims for way in candidate):
                    variants.append(tuple(way.trimmed() for way in candidate))
                for ways in variants:
                    if new := [way for way in ways if way not in parent.ways]:
                        together = [*parent.ways, *new]
                        heapq.heappush(heap, (_harm(together), next(order), together, parent))

        push_candidates(harmless)
        best: _Trial | None = None
        expanded = []
        while heap and len(self._remedies) < _MAX_TRIED:
            harm, _, ways, parent = heapq.heappop(heap)
            if best and (harm > _harm(best.ways) or best.remedy.result.verdict is Verdict.FITS):
                break
            if not (trial := self._try(ways, [way.steps[-1] for way in ways])):
                continue
            trial = self._with_additions(trial)
            if trial.outcome.is_worth_harm(self._before):
                best = best if best and best.outcome >= trial.outcome else trial
            elif _uncovers_more(trial, parent) and trial.steps not in expanded:
                expanded.append(trial.steps)
                push_candidates(trial)
        return best

    def mildest(self, trial: _Trial) -> _Trial:
        """Take as little from the job as still helps, then add no more than that outcome needs."""
        harmful = [index for index, way in enumerate(trial.ways) if way.harm]
        for index in harmful:
            trial = self._with_less_harm(trial, index, may_drop=len(harmful) > 1)
        added = [index for index, way in enumerate(trial.ways) if not way.harm]
        trial = self._without_needless(trial, added)
        for index in added:
            if trial.steps[index]:
                steps, goal = trial.ways[index].steps, trial.outcome
                found = self._first_step(trial, index, steps, goal.__le__)
                trial = found[1] if found else trial
        return trial

    def _with_additions(self, trial: _Trial) -> _Trial:
        """Make every addition that is proposed, and those that it uncovers, until the job fits."""
        best = trial
        for _ in range(_MAX_ROUNDS_OF_ADDITIONS):
            placed = trial.remedy.result
            new = [way for way in additions(placed) if way not in trial.ways]
            steps = [*trial.steps, *(way.steps[-1] for way in new)]
            if not (new and (more := self._try([*trial.ways, *new], steps))):
                break
            trial = more
            best = trial if trial.outcome >= best.outcome else best
        return best

    def _with_less_harm(self, trial: _Trial, index: int, *, may_drop: bool) -> _Trial:
        """Take the first step of a harmful way with which the job still does better.

        A slightly more drastic step is preferred if it gives a better verdict still, such as a size
        that starts now over one that has to wait.
        """
        steps = [*([()] if may_drop else []), *trial.ways[index].steps]
        will_run = trial.outcome.will_run

        def helps(outcome: Outcome) -> bool:
            return outcome.is_worth_harm(self._before) and outcome.will_run >= will_run

        if not (found := self._first_step(trial, index, steps, helps)):
            return trial
        first, mildest = found
        nearby = steps[first : first + 1 + (len(steps) - first) // 8]
        last = self._with_step(trial, index, nearby[-1]) if steps[first] else None
        if last and last.outcome.is_worth_harm(mildest.outcome):
            rank = last.outcome._replace(executors=0)
            found = self._first_step(trial, index, nearby, rank.__le__) or found
        return found[1]

    def _without_needless(self, trial: _Trial, indices: Sequence[int]) -> _Trial:
        """Drop the ways that the outcome does not depend on, the last first, and many at a time."""
        steps = [() if index in indices else step for index, step in enumerate(trial.steps)]
        if not indices:
            return trial
        if (fewer := self._try(trial.ways, steps)) and fewer.outcome >= trial.outcome:
            return fewer
        if half := len(indices) // 2:
            trial = self._without_needless(trial, indices[half:])
            trial = self._without_needless(trial, indices[:half])
        return trial

    def _first_step(
        self, trial: _Trial, index: int, steps: Sequence[Step], is_enough: Callable[[Outcome], bool]
    ) -> tuple[int, _Trial] | None:
        """Bisect for the first of `steps` that is enough in place of the trial's own at `index`."""
        enough: dict[int, _Trial] = {}

        def check(position: int) -> bool:
            other = self._with_step(trial, index, steps[position])
            if other and is_enough(other.outcome):
                enough[position] = other
            return position in enough

        bisect.bisect_left(range(len(steps)), True, key=check)
        return min(enough.items(), default=None, key=lambda it: it[0])

    def _with_step(self, trial: _Trial, index: int, step: Step) -> _Trial | None:
        return self._try(trial.ways, [*trial.steps[:index], step, *trial.steps[index + 1 :]])

    def _try(self, ways: Sequence[Way], steps: Sequence[Step]) -> _Trial | None:
        """Place the job after the steps. Return None if it is invalid, or the search must end."""
        if not any(steps):
            return None
        key = repr([part for step in steps for part in step])
        if key not in self._remedies and len(self._remedies) < _MAX_PLACEMENTS:
            self._remedies[key] = Remedy.of(self._start, steps)
        remedy = self._remedies.get(key)
        return remedy and _Trial(ways, steps, remedy, Outcome.of(remedy.result))


def _harm(ways: Sequence[Way]) -> int:
    return sum(way.harm for way in ways)


def _uncovers_more(trial: _Trial, parent: _Trial) -> bool:
    """Whether a trial that did not help got to other obstacles. A trim leaves that to its cut."""
    now, before = trial.remedy.result, parent.remedy.result
    if any(way.harm is Harm.TRIM for way in trial.ways):
        return False
    has_other_obstacles = now.placement.obstacles != before.placement.obstacles
    return has_other_obstacles or now.queue_fault != before.queue_fault
