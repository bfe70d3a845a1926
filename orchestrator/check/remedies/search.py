"""Searches for the smallest edit that improves a verdict, by planning and placing each one.

The search has two phases. The first finds the fewest kinds of edit that help when each is taken to
its most drastic step. The second bisects each of those for the mildest step that still helps.
"""

import bisect
import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.check.edits import Edit, format_edits
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.candidates import candidates
from orchestrator.check.remedies.steps import Step, Steps
from simulator import Verdict

_MAX_CANDIDATES_TRIED = 60


@dataclass(frozen=True)
class Remedy:
    """Edits, and the job as it is placed once they are made. `str()` gives the user's text."""

    edits: Sequence[Edit]
    result: PlacedJob

    def __str__(self) -> str:
        placement, plan = self.result.placement, self.result.plan
        outcome = f"That makes the verdict `{self.result.verdict}`"
        if self.result.verdict is Verdict.PARTIAL:
            outcome += f", with {placement.placed} of {plan.instances} executors"
        return f"{format_edits(self.edits, self.result.job)}\n{outcome}."


def find_remedy(start: PlacedJob) -> Remedy | None:
    """Return edits that give the job a better verdict, or None if the search finds none."""
    found = _fewest_ways(start)
    if found is None:
        return None
    ways, result = found
    chosen = [steps[-1] for steps in ways]
    for index, steps in enumerate(ways):
        # Beside other edits this one may be needless, so the mildest step is to do nothing.
        milder = _mildest_step(start, steps if len(ways) == 1 else [[], *steps], chosen, index)
        if milder is not None:
            chosen[index], result = milder
    return Remedy(_flatten(chosen), result)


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
        edits = [Edit("job", ("driver", "podTemplate", "spec", "nodeSelector", key), value)]
        result = start.after(edits)
        if result is None or result.placement.tempting_node:
            continue
        if result.placement.placed >= placement.placed:
            return Remedy(edits, result)
    return None


def _fewest_ways(start: PlacedJob) -> tuple[list[Steps], PlacedJob] | None:
    """Find the fewest lists of steps whose last steps, together, improve the verdict.

    A candidate that only uncovers another obstacle is tried again with that obstacle's candidates.
    """
    heap: list[tuple[int, int, list[Steps]]] = []
    order = itertools.count()

    def push_candidates(ways: list[Steps], placed: PlacedJob) -> None:
        for candidate in candidates(placed):
            if new := [steps for steps in candidate if steps[-1] and steps not in ways]:
                heapq.heappush(heap, (len(ways) + len(new), next(order), ways + new))

    push_candidates([], start)
    for _ in range(_MAX_CANDIDATES_TRIED):
        if not heap:
            break
        *_, ways = heapq.heappop(heap)
        if result := start.after(_flatten([steps[-1] for steps in ways])):
            if result.verdict.is_better_than(start.verdict):
                return ways, result
            has_other_obstacles = result.placement.obstacles != start.placement.obstacles
            if has_other_obstacles or result.queue_fault != start.queue_fault:
                push_candidates(ways, result)
    return None


def _mildest_step(
    start: PlacedJob, steps: Steps, chosen: Sequence[Step], index: int
) -> tuple[Step, PlacedJob] | None:
    """Find the first of `steps` that improves the verdict when it replaces `chosen[index]`.

    A slightly more drastic step is preferred if it gives a better verdict still, such as a size
    that starts now over one that has to wait.
    """
    results: dict[int, PlacedJob | None] = {}

    def first_to_beat(verdict: Verdict, positions: range) -> int | None:
        def beats(position: int) -> bool:
            if position not in results:
                together = [*chosen[:index], steps[position], *chosen[index + 1 :]]
                results[position] = start.after(_flatten(together))
            result = results[position]
            return result is not None and result.verdict.is_better_than(verdict)

        found = bisect.bisect_left(positions, True, key=beats)
        return positions[found] if found < len(positions) else None

    best = first_to_beat(start.verdict, range(len(steps))) if len(steps) > 1 else None
    if best is None:
        return None
    nearby = range(best, best + 1 + (len(steps) - best) // 8)
    for verdict in (Verdict.UNKNOWN, Verdict.PARTIAL):
        if verdict.is_better_than(start.verdict):
            best = first_to_beat(verdict, nearby) or best
    result = results[best]
    return None if result is None else (steps[best], result)


def _flatten(steps: Sequence[Step]) -> list[Edit]:
    return [edit for step in steps for edit in step]
