"""Describes what keeps a pod off the cluster, with a reason code and a message for each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import assert_never

from orchestrator.check.amounts import describe_bound, describe_limit, describe_shortfall
from orchestrator.check.formatting import format_amount, format_count, format_names
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.setting_locations import SettingLocations
from orchestrator.check.volumes import CODE_BY_VOLUME_CAUSE, describe_volume_cause
from orchestrator.diagnosis.refusals import from_simulator
from orchestrator.spec.fields import RoleName
from simulator import (
    Obstacle,
    OutOfRange,
    OverQuota,
    Refusal,
    Rejection,
    Requirement,
    UnknownPriorityClass,
    Unspecified,
    Verdict,
    causes,
)
from simulator.quantity import to_millis
from simulator.rejections import NOT_CHOSEN, PoolCannotServe, PoolCause, PoolUnavailable
from simulator.volume_causes import VolumeCause

_MAX_GROUPS = 5
_CODE_BY_CAUSE: Mapping[type, str] = {
    causes.Cordoned: "node_cordoned",
    causes.UntoleratedTaint: "untolerated_taint",
    causes.LabelMismatch: "node_label_mismatch",
    causes.NotNamed: "node_name_mismatch",
    causes.OtherNodeName: "node_name_mismatch",
    causes.PortTaken: "host_port_taken",
    causes.Insufficient: "insufficient_resources",
    causes.NoTopologyLabel: "topology_spread",
    causes.TooSkewed: "topology_spread",
    causes.AffinityUnmet: "pod_affinity",
    causes.AntiAffinityUnmet: "pod_anti_affinity",
    causes.Repelled: "pod_anti_affinity",
    **CODE_BY_VOLUME_CAUSE,
    PoolUnavailable: "pool_unavailable",
    PoolCannotServe: "pool_cannot_serve",
}


def describe_obstacle(placed: PlacedJob, obstacle: Obstacle) -> Iterator[tuple[str, str]]:
    """Yield a code and a message for each quota or LimitRange that refuses, then for the nodes."""
    describer = _ObstacleDescriber(placed, obstacle)
    for refusal in obstacle.refusals:
        yield from_simulator(refusal).code, describer.refusal(refusal)
    if obstacle.limits or obstacle.rejections:
        yield _main_code(obstacle), describer.nodes()


def _main_code(obstacle: Obstacle) -> str:
    """Return the code of a pool that would suit, or else of the nodes that the pod aims at."""
    if obstacle.limits:
        return "pool_at_maximum"
    unavailable = (it for it in obstacle.rejections if {*map(type, it.causes)} == {PoolUnavailable})
    return _code_of(next(unavailable, obstacle.rejections[0]))


def _code_of(rejection: Rejection) -> str:
    # Whatever else is wrong with nodes that the pod did not choose is beside the point.
    unchosen = (it for it in rejection.causes if isinstance(it, NOT_CHOSEN))
    return _CODE_BY_CAUSE[type(next(unchosen, rejection.causes[0]))]


class _ObstacleDescriber:
    """Writes the messages about one role's obstacle."""

    def __init__(self, placed: PlacedJob, obstacle: Obstacle) -> None:
        self._placed = placed
        self._obstacle = obstacle
        self._role = obstacle.role
        self._verdict = placed.placement.verdict
        self._locations = SettingLocations(placed, obstacle.role)

    def nodes(self) -> str:
        """Say why each group of nodes rejects the pod. Groups past the first few are summed up."""
        obstacle = self._obstacle
        shown, rest = obstacle.rejections[:_MAX_GROUPS], obstacle.rejections[_MAX_GROUPS:]
        lines = [f"- {_group_name(it)}: {'; '.join(self._causes(it))}" for it in shown]
        if rest:
            kinds: Counter[str] = Counter()
            for it in rest:
                kinds[_code_of(it).replace("_", " ")] += len(it.nodes) + len(it.pools)
            summary = ", ".join(f"{kind} ({count:,})" for kind, count in kinds.most_common())
            others = format_count(kinds.total(), "other node")
            lines.append(
                f"- {others}{' or pools' if any(it.pools for it in rest) else ''}: {summary}"
            )
        if obstacle.limits:
            names = format_names([f"{it.pool} ({describe_limit(it)})" for it in obstacle.limits])
            lines.append(f"- pool {names}: would suit, but can grow no further")
        sizes = [
            self._explain_request(resource)
            for resource, groups in (("cpu", shown[:1]), ("memory", shown))
            if any(causes.Insufficient(resource) in it.causes for it in groups)
        ]
        is_shared = any(it.free < it.allocatable for group in shown for it in group.shortfalls)
        if is_shared and self._verdict is Verdict.NEVER:
            lines.append("Only this job, and DaemonSet and static pods, are counted as using room.")
        return "\n".join([self._headline(), *lines, *sizes])

    def refusal(self, refusal: Refusal) -> str:
        role, namespace = self._role, self._placed.plan.namespace
        match refusal:
            case UnknownPriorityClass(name, known):
                return (
                    f"The API server would refuse the {role}: there is no PriorityClass {name}. "
                    f"The cluster has {format_names(known, 10) or 'only those of the system'}."
                )
            case Unspecified(quota, resource, containers):
                return (
                    f"The API server would refuse the {role}: the ResourceQuota "
                    f"{namespace}/{quota} tracks {resource}, and nothing sets it on "
                    f"{format_names(containers)}."
                )
            case OverQuota(quota, resource, wanted, used, hard):
                message = (
                    f"The ResourceQuota {namespace}/{quota} has no room for {self._subject()}: it "
                    f"needs {format_amount(resource, wanted)} of {resource}, and "
                    f"{format_amount(resource, used)} of {format_amount(resource, hard)} "
                    f"would be in use{self._even_if_alone()}."
                )
            case OutOfRange():
                message = (
                    f"The API server would refuse the {role}: the LimitRange "
                    f"{namespace}/{refusal.limit_range} {describe_bound(refusal)}."
                )
        return (
            f"{message}\n{self._explain_request('memory')}"
            if "memory" in refusal.resource
            else message
        )

    def _subject(self) -> str:
        if self._role == "driver":
            return "the driver"
        plan, number = self._placed.plan, self._obstacle.seated + 1
        if number > plan.min_instances:
            return f"executor {number} of {plan.instances}"
        if number == 1:
            return "an executor"
        return f"executor {number} of the {plan.min_instances} that the job needs"

    def _even_if_alone(self) -> str:
        return " even with other jobs gone" if self._verdict is Verdict.NEVER else ""

    def _headline(self) -> str:
        if self._verdict is Verdict.NEVER:
            return f"No node could ever take {self._subject()}:"
        return f"No node can take {self._subject()} now:"

    def _explain_request(self, resource: str) -> str:
        """Say how a request adds up, since it is rarely the figure that the user wrote."""
        role, size = self._role, self._placed.plan.role(self._role).size
        conf, total = self._placed.draft.conf, self._obstacle.requests.get(resource, 0)
        if resource == "memory":
            key, sum_, own = f"spark.{role}.memory", size.memory_sum, size.memory_mib * 2**20 * 1000
        else:
            key = f"spark.kubernetes.{role}.request.cores"
            key = key if key in conf else f"spark.{role}.cores"
            sum_, own = size.cpu_request, to_millis(size.cpu_request)
        rest = format_amount(resource, total - own) if total > own else None
        extra = f", and the rest of the pod adds {rest}" if rest else ""
        layer = conf[key][1]
        origin = {"job": "the job", "berth": "Berth's default"}.get(layer, f"the config's {layer}")
        return f"The {role}'s {resource} is {sum_}{extra} ({key} is from {origin})."

    def _causes(self, rejection: Rejection) -> Iterator[str]:
        for cause in rejection.causes:
            if isinstance(cause, PoolCause):
                yield cause.why
                continue
            places = format_names(
                [self._locations.name(location) for location in self._locations.of(cause)[::-1]]
            )
            yield self._cause(cause, rejection) + (f", from {places}" if places else "")

    def _cause(self, cause: causes.Cause, rejection: Rejection) -> str:
        if isinstance(cause, VolumeCause):
            return describe_volume_cause(cause).problem
        match cause:
            case causes.Cordoned():
                return "cordoned"
            case causes.UntoleratedTaint(taint):
                other: RoleName = "executor" if self._role == "driver" else "driver"
                if taint.is_tolerated_by(self._placed.pods[other]):
                    return f"taint {taint}, which only the {other} tolerates"
                return f"untolerated taint {taint}"
            case causes.LabelMismatch(requirement):
                if requirement is None:
                    return "the node affinity has only empty terms"
                return f"fails {requirement}{self._actual_label(requirement, rejection)}"
            case causes.NotNamed(names):
                return f"not among the nodes named ({format_names(sorted(names)) or 'none'})"
            case causes.OtherNodeName(name):
                return f"not the node named ({name})"
            case causes.PortTaken(port):
                return f"host port {port} is taken"
            case causes.NoTopologyLabel(rule):
                return f"no label {rule.topology_key} to spread over"
            case causes.TooSkewed(rule):
                return f"would pass maxSkew {rule.max_skew} over {rule.topology_key}"
            case causes.AffinityUnmet(term):
                return f"no pod with {term.selector} in the same {term.topology_key}"
            case causes.AntiAffinityUnmet(term):
                return f"must avoid a pod with {term.selector} in the same {term.topology_key}"
            case causes.Repelled(term):
                return f"a pod in the same {term.topology_key} shuns pods with {term.selector}"
            case causes.Insufficient(resource):
                return describe_shortfall(
                    next(s for s in rejection.shortfalls if s.resource == resource)
                )
        assert_never(cause)

    def _actual_label(self, requirement: Requirement, rejection: Rejection) -> str:
        key = requirement.key
        if key == "metadata.name" or not (rejection.nodes or key in rejection.pool_labels):
            return ""
        found = self._placed.label_values(key, rejection)
        values = sorted(value or '""' for value in found if value is not None)
        if not values:
            return " (has no such label)"
        return f" (has {format_names(values)}{', or no such label' if None in found else ''})"


def _group_name(rejection: Rejection) -> str:
    nodes, parts = rejection.nodes, []
    if nodes:
        parts.append(
            nodes[0] if len(nodes) == 1 else f"{len(nodes):,} nodes ({format_names(nodes, 2)})"
        )
    if rejection.pools:
        parts.append(f"new nodes of pool {format_names(rejection.pools)}")
    return " and ".join(parts)
