"""Searches for the smallest change that improves a verdict, by planning and placing each one."""

import bisect
import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.check.changes import Change, instructions
from orchestrator.check.ladders import Ladder, Rung
from orchestrator.check.options import options
from orchestrator.check.trial import Trial
from simulator import Verdict

_MOST_TRIALS = 60


@dataclass(frozen=True)
class Remedy:
    changes: Sequence[Change]
    result: Trial

    def __str__(self) -> str:
        placement, plan = self.result.placement, self.result.plan
        outcome = f"That makes the verdict `{placement.verdict}`"
        if placement.verdict is Verdict.PARTIAL:
            outcome += f", with {placement.placed} of {plan.instances} executors"
        return f"{instructions(self.changes, self.result.job)}\n{outcome}."


def find_remedy(trial: Trial) -> Remedy | None:
    """First find ladders whose last rungs help, then climb back up each as far as still helps."""
    found = _fewest_ladders(trial)
    if found is None:
        return None
    ladders, result = found
    rungs = [ladder[-1] for ladder in ladders]
    for index, ladder in enumerate(ladders):
        milder = _mildest(trial, ladder if len(ladders) == 1 else [[], *ladder], rungs, index)
        if milder is not None:
            rungs[index], result = milder
    return Remedy(_joined(rungs), result)


def steer_driver(trial: Trial) -> Remedy | None:
    """A node selector that keeps the driver off the nodes that its executors need."""
    placement = trial.placement
    if placement.driver_node is None or placement.tempting_node is None:
        return None
    if any(node.name == placement.driver_node for node in placement.new_nodes):
        return None
    good, bad = (trial.cluster.node(it) for it in (placement.driver_node, placement.tempting_node))
    telling = [label for label in good.labels.items() if label not in bad.labels.items()]
    for key, value in sorted(telling, key=lambda label: label[0].endswith("/hostname")):
        changes = [Change("job", ("driver", "podTemplate", "spec", "nodeSelector", key), value)]
        result = trial.after(changes)
        if result is None or result.placement.tempting_node:
            continue
        if result.placement.placed >= placement.placed:
            return Remedy(changes, result)
    return None


def _fewest_ladders(start: Trial) -> tuple[list[Ladder], Trial] | None:
    """Best first: a change that only uncovers the next obstacle is built upon."""
    queue: list[tuple[int, int, list[Ladder]]] = []
    order = itertools.count()

    def extend(chosen: list[Ladder], trial: Trial) -> None:
        for obstacle in trial.placement.obstacles[:1]:
            for option in options(trial, obstacle):
                if new := [it for it in option if it[-1] and it not in chosen]:
                    heapq.heappush(queue, (len(chosen) + len(new), next(order), chosen + new))

    extend([], start)
    for _ in range(_MOST_TRIALS):
        if not queue:
            break
        *_, chosen = heapq.heappop(queue)
        if trial := start.after(_joined([ladder[-1] for ladder in chosen])):
            if trial.verdict.is_better_than(start.verdict):
                return chosen, trial
            if trial.placement.obstacles != start.placement.obstacles:
                extend(chosen, trial)
    return None


def _mildest(
    start: Trial, ladder: Ladder, rungs: Sequence[Rung], index: int
) -> tuple[Rung, Trial] | None:
    """The first rung that improves the verdict, or one a little lower that improves it more."""
    trials: dict[int, Trial | None] = {}

    def first(steps: range, to_beat: Verdict) -> int | None:
        def works(step: int) -> bool:
            if step not in trials:
                others = [*rungs[:index], ladder[step], *rungs[index + 1 :]]
                trials[step] = start.after(_joined(others))
            return (trial := trials[step]) is not None and trial.verdict.is_better_than(to_beat)

        position = bisect.bisect_left(steps, True, key=works)
        return steps[position] if position < len(steps) else None

    step = first(range(len(ladder)), start.verdict) if len(ladder) > 1 else None
    if step is None:
        return None
    nearby = range(step, step + 1 + (len(ladder) - step) // 8)
    for to_beat in (Verdict.UNKNOWN, Verdict.PARTIAL):
        if to_beat.is_better_than(start.verdict):
            step = first(nearby, to_beat) or step
    result = trials[step]
    return None if result is None else (ladder[step], result)


def _joined(rungs: Sequence[Rung]) -> list[Change]:
    return [change for rung in rungs for change in rung]
