"""Proposes ways that might get a job past its obstacles. The search finds out whether they do."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies import driver_node, policies, pool_limits, sizes, tolerations
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.rules import RuleChanges
from orchestrator.check.remedies.ways import Harm, Way
from orchestrator.spec.fields import ROLES
from orchestrator.spec.merging import distinct
from simulator import Obstacle, Rejection, Verdict, causes
from simulator.gang.autoscaler import Autoscaler
from simulator.rejections import rejections

Candidate = tuple[Way, ...]  # Ways that are taken together.

_MAX_GROUPS, _MAX_CANDIDATES_PER_GROUP = 6, 4
_MAX_GROUPS_READ = 100  # In search of groups that have any candidate.


def additions(placed: PlacedJob) -> list[Way]:
    """List every harmless way past any obstacle. Those that a user can take alone come first."""
    obstacles = [*placed.placement.obstacles, *_keeping_driver_in_place(placed)]
    ways = list(driver_node.beside_executors(placed))
    for obstacle in obstacles:
        for refusal in obstacle.refusals:
            ways += policies.for_refusal(placed, obstacle.role, refusal)
        ways += tolerations.harmless(placed, obstacle)
    ways += pool_limits.higher_limits(placed, (it for each in obstacles for it in each.limits))
    return distinct(way for way in ways if way and way.harm is Harm.ADDITION)


def candidates(placed: PlacedJob) -> Iterator[Candidate]:
    """Yield the harmful candidates for the first thing in the job's way, the likeliest first.

    They leave out the additions that they need.
    """
    if placed.queue_fault:
        found: Iterator[Candidate] = ((way,) for way in _for_queue_limits(placed))
    elif placed.verdict is Verdict.UNKNOWN:
        found = ((way,) for role in ROLES for way in RuleChanges(placed, role).corrections())
    elif placed.verdict is Verdict.SCALE_UP or Outcome.of(placed).is_whole:
        return
    elif placed.placement.obstacles:
        found = _for_obstacle(placed, placed.placement.obstacles[0])
    else:
        return
    most = most_harm(placed)
    yield from (it for it in found if it and all(way and 0 < way.harm <= most for way in it))


def most_harm(placed: PlacedJob) -> Harm:
    """Return the most that one way may take. An `unknown` job may be right as it is."""
    return Harm.CORRECTION if placed.verdict is Verdict.UNKNOWN else max(Harm)


def _keeping_driver_in_place(placed: PlacedJob) -> Iterator[Obstacle]:
    """Yield what keeps a driver that has a place off other nodes, if its executors lack room.

    There it might leave them more.
    """
    match placed.placement.obstacles:
        case [Obstacle(role="executor") as executors] if executors.rejections or executors.limits:
            cluster, driver = placed.cluster, placed.candidate("driver")
            autoscaler = Autoscaler(cluster, placed.pools)
            rejected = (
                *rejections(cluster.state, driver),
                *autoscaler.rejections(cluster.state, driver),
            )
            limits = tuple(autoscaler.limits(cluster.state, driver))
            yield replace(
                executors, role="driver", seated=1, refusals=(), rejections=rejected, limits=limits
            )


def _for_queue_limits(placed: PlacedJob) -> Iterator[Way]:
    yield sizes.fewer_at_start(placed)
    for limited in placed.config.queues[placed.plan.policy.queue].limits:
        kind, resource = policies.split_quota_resource(limited)
        yield from sizes.making_room(placed, "executor", resource, limit=kind == "limits")


def _for_obstacle(placed: PlacedJob, obstacle: Obstacle) -> Iterator[Candidate]:
    if obstacle.role == "executor" and placed.placement.new_nodes:
        # To fit all executors on today's nodes would leave the job less than pools can give it.
        yield (sizes.fewer_executors(placed),)
        return
    if obstacle.refusals:
        ways = policies.for_refusal(placed, obstacle.role, obstacle.refusals[0])
        yield from ((way,) for way in ways)
    else:
        yield from _NodeCandidates(placed, obstacle)
    if obstacle.role == "executor":
        yield from ((way,) for way in driver_node.with_room_for_executors(placed, obstacle))
        yield (sizes.fewer_executors(placed),)


class _NodeCandidates:
    """The candidates for a pod that no node takes."""

    def __init__(self, placed: PlacedJob, obstacle: Obstacle) -> None:
        self._placed = placed
        self._obstacle = obstacle
        self._rules = RuleChanges(placed, obstacle.role)
        self._smaller = functools.cache(functools.partial(sizes.making_room, placed, obstacle.role))

    def __iter__(self) -> Iterator[Candidate]:
        yield from ((way,) for way in self._rules.corrections())
        by_group = filter(None, map(self._for_group, self._obstacle.rejections[:_MAX_GROUPS_READ]))
        for group in itertools.islice(by_group, _MAX_GROUPS):
            yield from group

    def _for_group(self, group: Rejection) -> list[Candidate]:
        """List candidates that each clear every cause that keeps the pod off a group of nodes."""
        intrusions = tolerations.intrusions(self._placed, self._obstacle.role, group)
        if intrusions is None or (intrusions and Outcome.of(self._placed).will_run):
            return []
        needs = [intrusions] if intrusions else []
        unmet = []
        for cause in group.causes:
            match cause:
                case causes.LabelMismatch(in_node_selector=False) | causes.NotNamed():
                    unmet.append(cause)
                case causes.LabelMismatch():
                    needs.append(list(self._rules.for_selector(cause, group)))
                case causes.Insufficient(resource):
                    needs.append(self._smaller(resource))
                case causes.UntoleratedTaint():
                    pass
                case _:
                    needs.append(list(self._rules.for_cause(cause)))
        if unmet:
            needs.append(list(self._rules.for_affinity(unmet)))
        combined = itertools.product(*(filter(None, ways) for ways in needs))
        return list(filter(None, itertools.islice(combined, _MAX_CANDIDATES_PER_GROUP)))
