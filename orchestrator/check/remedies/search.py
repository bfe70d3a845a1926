"""Searches for the least harmful remedy, by planning and placing the job with each candidate.

It first makes every addition that might help. Only if that gains nothing does it try harmful
candidates, the least harmful first, each at its most drastic step and with every addition too.
Of the winner it then drops what is needless, and bisects the rest for the mildest step.
"""

import bisect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies import driver_node
from orchestrator.check.remedies.budget import Budget
from orchestrator.check.remedies.candidates import additions, candidates, most_harm
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.remedy import Remedy
from orchestrator.check.remedies.ways import Harm, RaisedLimit, Step, Toleration, Way
from simulator import Verdict

T = TypeVar("T")

# Counts of placements, as a `Budget` counts them.
_MAX_IN_ORDER = 40  # After these, any remedy is better than none.
_MAX_TRIED = 60  # After these, no candidate is taken up.
_MAX_ROUNDS_OF_ADDITIONS = 6

_EXTRA_HARM = 2  # How much more harm a real verdict is worth than `unknown`.


class SearchResult(NamedTuple):
    remedy: Remedy | None
    limit: str | None  # What the search ran out of, if it did: "placements" or "time".


def find_remedy(start: PlacedJob) -> Remedy | None:
    """Return the least harmful remedy with which the job does better, or None if none is found."""
    return search_for_remedy(start).remedy


def search_for_remedy(start: PlacedJob) -> SearchResult:
    """Do as `find_remedy` does, and also say whether the search was cut short."""
    search = _Search(start)
    found = search.least_harmful()
    if found is None:
        return SearchResult(None, search.limit)
    trial = search.mildest(found)
    notes = [way.note for way, step in zip(trial.ways, trial.steps, strict=True) if step]
    remedy = replace(trial.remedy, notes=[search.note_if_job_is_enough(trial), *notes])
    return SearchResult(remedy, search.limit)


def steer_driver(start: PlacedJob) -> Remedy | None:
    """Find a node selector that keeps the driver off the node that its executors need."""
    placement = start.placement
    if placement.driver_node is None or placement.tempting_node is None:
        return None
    if any(node.name == placement.driver_node for node in placement.new_nodes):
        return None
    good, bad = (start.cluster.node(it) for it in (placement.driver_node, placement.tempting_node))
    differing = [label for label in good.labels.items() if label not in bad.labels.items()]
    budget = Budget()
    # A hostname ties the driver to one node, so it is tried last.
    for key, value in sorted(differing, key=lambda label: label[0].endswith("/hostname")):
        if budget.is_spent:
            break
        remedy = budget.place(start, [[driver_node.select(key, value)]])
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


class _Queued(NamedTuple):
    """A candidate that waits its turn, with the ways of the trial that uncovered it."""

    harm: int
    ways: Sequence[Way]
    parent: _Trial
    trim: Sequence[Way] = ()  # If given, the ways to take in their place, which `harm` is of.


class _Search:
    """One search for one job's remedy. It counts its placements, and makes none twice."""

    def __init__(self, start: PlacedJob) -> None:
        self._start = start
        self._before = Outcome.of(start)
        self._remedies: dict[str, Remedy | None] = {}
        self._budget, self._has_left_some_untried = Budget(), False

    @property
    def limit(self) -> str | None:
        if self._budget.is_out_of_time:
            return "time"
        return "placements" if self._has_left_some_untried else None

    def least_harmful(self) -> _Trial | None:
        """Find the least harmful ways that help, and among equals those with the best outcome."""
        untouched = _Trial((), (), Remedy(self._start, (), (), self._start), self._before)
        harmless = self._with_additions(untouched)
        best = harmless if harmless.outcome > self._before else None
        if best and not _is_unknown(best):
            return best

        queue: list[_Queued] = []

        def push_candidates(parent: _Trial) -> None:
            for candidate in self._proposed(candidates, parent):
                new = [way for way in candidate if way not in parent.ways]
                if new and all(self._may_add(way, parent) for way in new):
                    ways = [*parent.ways, *new]
                    queue.append(_Queued(_harm(ways), ways, parent))
                    if all(way.trims for way in new):
                        mild = [*parent.ways, *(way.trimmed() for way in new)]
                        queue.append(_Queued(_harm(mild), ways, parent, mild))

        push_candidates(harmless)
        expanded = []
        while queue:
            queue.sort(key=self._turn)
            harm, ways, parent, trim = queue.pop(0)
            if best and not _may_beat(harm, best):
                break
            if self._budget.is_spent or self._budget.placements >= _MAX_TRIED:
                self._has_left_some_untried = True
                break
            trial = self._at_most_drastic(ways)
            if trial and trim and self._helps(trial):  # A trim can help only where its cut does.
                trial = self._at_most_drastic(trim)
            if trial and self._helps(trial):
                best = best if best and best.outcome >= trial.outcome else trial
            elif trial and not trim and _uncovers_more(trial, parent) and ways not in expanded:
                expanded.append(ways)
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

    def note_if_job_is_enough(self, trial: _Trial) -> str:
        """Say so if a remedy that raises a limit starts the job by its edits to the job alone."""
        if self._start.verdict.launches or not trial.remedy.raised:
            return ""
        alone = self._try(trial.ways, [list(filter(_edits_job, step)) for step in trial.steps])
        if not (alone and alone.remedy.result.verdict.is_better_than(Verdict.UNKNOWN)):
            return ""
        return (
            "The change to the job is enough to start it, with "
            f"{alone.outcome.executors:,} of {alone.remedy.result.plan.instances:,} executors."
        )

    def _proposed(self, propose: Callable[[PlacedJob], Iterable[T]], trial: _Trial) -> list[T]:
        """List proposals, which can take the simulator too, or none if the time runs out."""
        with self._budget.timed():
            return list(propose(trial.remedy.result))
        return []

    def _may_add(self, way: Way, parent: _Trial) -> bool:
        """Whether a way keeps to the limits of the job as written. Two halvings would not."""
        is_second_cut = way.harm is Harm.CUT and any(it.harm is Harm.CUT for it in parent.ways)
        return way.harm <= most_harm(self._start) and not (is_second_cut and self._before.will_run)

    def _turn(self, queued: _Queued) -> tuple[int, int]:
        """Order candidates by harm or, once placements run short, by how far they have come."""
        is_late = self._budget.placements >= _MAX_IN_ORDER
        return -_harm(queued.parent.ways) if is_late else 0, queued.harm

    def _helps(self, trial: _Trial) -> bool:
        return trial.outcome.is_worth_harm(self._before)

    def _at_most_drastic(self, ways: Sequence[Way]) -> _Trial | None:
        trial = self._try(ways, [way.steps[-1] for way in ways])
        return self._with_additions(trial) if trial else None

    def _with_additions(self, trial: _Trial) -> _Trial:
        """Make every addition that is proposed, and those that it uncovers, until the job fits."""
        best = trial
        for _ in range(_MAX_ROUNDS_OF_ADDITIONS):
            new = [way for way in self._proposed(additions, trial) if way not in trial.ways]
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
        if not indices:
            return trial
        steps = [() if index in indices else step for index, step in enumerate(trial.steps)]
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
        other = self._try(trial.ways, [*trial.steps[:index], step, *trial.steps[index + 1 :]])
        # A milder step may need additions that the most drastic one did not.
        return self._with_additions(other) if other and trial.ways[index].harm else other

    def _try(self, ways: Sequence[Way], steps: Sequence[Step]) -> _Trial | None:
        """Place the job after the steps. Return None if it is invalid, or the search must end."""
        if not any(steps):
            return None
        key = repr([part for step in steps for part in step])
        if key not in self._remedies:
            if self._budget.is_spent:
                self._has_left_some_untried = True
                return None
            self._remedies[key] = self._budget.place(self._start, steps)
        remedy = self._remedies[key]
        return _Trial(ways, steps, remedy, Outcome.of(remedy.result)) if remedy else None


def _harm(ways: Sequence[Way]) -> int:
    return sum(way.harm for way in ways)


def _edits_job(part: Edit | Toleration | RaisedLimit) -> bool:
    return part.file == "job" if isinstance(part, Edit) else isinstance(part, Toleration)


def _is_unknown(trial: _Trial) -> bool:
    return trial.remedy.result.verdict is Verdict.UNKNOWN


def _may_beat(harm: int, best: _Trial) -> bool:
    """Whether a candidate of this harm wins if its outcome is better."""
    most = _harm(best.ways) + (_EXTRA_HARM if _is_unknown(best) else 0)
    return harm <= most and best.remedy.result.verdict is not Verdict.FITS


def _uncovers_more(trial: _Trial, parent: _Trial) -> bool:
    """Whether a trial that did not help got to other obstacles."""
    now, before = trial.remedy.result, parent.remedy.result
    has_other_obstacles = now.placement.obstacles != before.placement.obstacles
    return has_other_obstacles or now.queue_fault != before.queue_fault
