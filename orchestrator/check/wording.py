"""Puts the simulator's obstacles into words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from orchestrator.check.sites import Sites
from orchestrator.check.trial import Trial
from orchestrator.diagnosis.refusals import from_simulator
from orchestrator.spec.fields import RoleName
from simulator import (
    Obstacle,
    OutOfRange,
    OverQuota,
    Refusal,
    Rejection,
    Requirement,
    Shortfall,
    Unspecified,
    Verdict,
    causes,
)
from simulator.quantity import is_bytes, to_millis

_MOST_GROUPS = 5
_CODES: Mapping[type, str] = {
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
}


def describe(trial: Trial, obstacle: Obstacle) -> Iterator[tuple[str, str]]:
    """Yield a code and a message for each refusal, and for the nodes."""
    writer = _Writer(trial, obstacle)
    for refusal in obstacle.refusals:
        yield from_simulator(refusal).code, writer.refusal(refusal)
    if obstacle.full_pools:
        yield "pool_at_maximum", writer.nodes()
    elif obstacle.rejections:
        yield _CODES[type(obstacle.rejections[0].causes[0])], writer.nodes()


def amount(resource: str, millis: int) -> str:
    if not is_bytes(resource):
        return f"{millis / 1000:.3f}".rstrip("0").rstrip(".")
    mebibytes = millis / 1000 / 2**20
    number, unit = (mebibytes, "Mi") if mebibytes < 1024 else (mebibytes / 1024, "Gi")
    return f"{number:.1f}".removesuffix(".0") + unit if mebibytes >= 1 else str(millis // 1000)


def some_of(names: Sequence[str], most: int = 3) -> str:
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Writer:
    def __init__(self, trial: Trial, obstacle: Obstacle) -> None:
        self._trial = trial
        self._obstacle = obstacle
        self._role = obstacle.role
        self._sites = Sites(trial, obstacle.role)

    def nodes(self) -> str:
        obstacle = self._obstacle
        shown, rest = obstacle.rejections[:_MOST_GROUPS], obstacle.rejections[_MOST_GROUPS:]
        lines = [f"- {_group_name(it)}: {'; '.join(self._causes(it))}" for it in shown]
        if rest:
            kinds: Counter[str] = Counter()
            for it in rest:
                kinds[_CODES[type(it.causes[0])].replace("_", " ")] += len(it.nodes) + len(it.pools)
            summary = ", ".join(f"{kind} ({count:,})" for kind, count in kinds.most_common())
            lines.append(f"- {counted(kinds.total(), 'other node')}: {summary}")
        if full := obstacle.full_pools:
            names = some_of([f"{pool.name} (maxNodes: {pool.max_nodes})" for pool in full])
            lines.append(f"- pool {names}: would suit, but can grow no further")
        sizes = [
            self._size(resource)
            for resource, groups in (("cpu", shown[:1]), ("memory", shown))
            if any(causes.Insufficient(resource) in it.causes for it in groups)
        ]
        is_shared = any(it.free < it.allocatable for group in shown for it in group.shortfalls)
        if is_shared and self._trial.verdict is Verdict.NEVER:
            lines.append("Only this job, and DaemonSet and static pods, are counted as using room.")
        return "\n".join([self._headline(), *lines, *sizes])

    def refusal(self, refusal: Refusal) -> str:
        role, namespace = self._role, self._trial.plan.namespace
        match refusal:
            case Unspecified(quota, resource, containers):
                return (
                    f"The API server would refuse the {role}: the ResourceQuota "
                    f"{namespace}/{quota} tracks {resource}, and nothing sets it on "
                    f"{some_of(containers)}."
                )
            case OverQuota(quota, resource, wanted, used, hard):
                message = (
                    f"The ResourceQuota {namespace}/{quota} has no room for {self._subject()}: it "
                    f"needs {amount(resource, wanted)} of {resource}, and {amount(resource, used)} "
                    f"of {amount(resource, hard)} would be in use{self._at_best()}."
                )
            case OutOfRange():
                message = (
                    f"The API server would refuse the {role}: the LimitRange "
                    f"{namespace}/{refusal.limit_range} {_broken_bound(refusal)}."
                )
        return f"{message}\n{self._size('memory')}" if "memory" in refusal.resource else message

    def _subject(self) -> str:
        if self._role == "driver":
            return "the driver"
        plan, number = self._trial.plan, self._obstacle.seated + 1
        if self._trial.verdict is Verdict.PARTIAL:
            return f"executor {number} of {plan.instances}"
        if number == 1:
            return "an executor"
        return f"executor {number} of the {plan.min_instances} that the job needs"

    def _at_best(self) -> str:
        return " even with other jobs gone" if self._trial.verdict is Verdict.NEVER else ""

    def _headline(self) -> str:
        if self._trial.verdict is Verdict.NEVER:
            return f"No node could ever take {self._subject()}:"
        return f"No node can take {self._subject()} now:"

    def _size(self, resource: str) -> str:
        """Where a request comes from, since it is rarely the figure that the user wrote."""
        role, size = self._role, self._trial.plan.role(self._role).size
        conf, total = self._trial.draft.conf, self._obstacle.requests.get(resource, 0)
        if resource == "memory":
            key, sum_, own = f"spark.{role}.memory", size.memory_sum, size.memory_mib * 2**20 * 1000
        else:
            key = f"spark.kubernetes.{role}.request.cores"
            key = key if key in conf else f"spark.{role}.cores"
            sum_, own = size.cpu_request, to_millis(size.cpu_request)
        extra = f", and the rest of the pod adds {amount(resource, total - own)}" * (total > own)
        layer = conf[key][1]
        origin = {"job": "the job", "berth": "Berth's default"}.get(layer, f"the config's {layer}")
        return f"The {role}'s {resource} is {sum_}{extra} ({key} is from {origin})."

    def _causes(self, rejection: Rejection) -> Iterator[str]:
        for cause in rejection.causes:
            places = some_of([self._sites.name(site) for site in self._sites.of(cause)[::-1]])
            yield self._cause(cause, rejection) + (f", from {places}" if places else "")

    def _cause(self, cause: causes.Cause, rejection: Rejection) -> str:
        match cause:
            case causes.Cordoned():
                return "cordoned"
            case causes.UntoleratedTaint(taint):
                other: RoleName = "executor" if self._role == "driver" else "driver"
                if taint.is_tolerated_by(self._trial.pods[other]):
                    return f"taint {taint}, which only the {other} tolerates"
                return f"untolerated taint {taint}"
            case causes.LabelMismatch(requirement):
                if requirement is None:
                    return "the node affinity has only empty terms"
                return f"fails {requirement}{self._actual_label(requirement, rejection)}"
            case causes.NotNamed(names):
                return f"not among the nodes named ({some_of(sorted(names)) or 'none'})"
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
                return _shortfall(next(s for s in rejection.shortfalls if s.resource == resource))
        assert_never(cause)

    def _actual_label(self, requirement: Requirement, rejection: Rejection) -> str:
        if requirement.key == "metadata.name" or not rejection.nodes:
            return ""
        found = {self._trial.cluster.node(it).labels.get(requirement.key) for it in rejection.nodes}
        values = sorted(value or '""' for value in found if value is not None)
        return f" (has {some_of(values)})" if values else " (has no such label)"


def _group_name(rejection: Rejection) -> str:
    nodes, parts = rejection.nodes, []
    if nodes:
        parts.append(nodes[0] if len(nodes) == 1 else f"{len(nodes):,} nodes ({some_of(nodes, 2)})")
    if rejection.pools:
        parts.append(f"new nodes of pool {some_of(rejection.pools)}")
    return " and ".join(parts)


def _shortfall(shortfall: Shortfall) -> str:
    resource = shortfall.resource
    wanted, free = amount(resource, shortfall.wanted), amount(resource, shortfall.free)
    total = amount(resource, shortfall.allocatable)
    if resource == "pods":
        return f"holds its maximum of {total} pods"
    if not shortfall.allocatable:
        return f"needs {wanted} {resource}, has none"
    if not shortfall.free:
        return f"needs {wanted} {resource}, has none free of {total}"
    room = total if shortfall.free == shortfall.allocatable else f"{free} free of {total}"
    short = amount(resource, shortfall.wanted - shortfall.free)
    return f"needs {wanted} {resource}, has at most {room} ({short} short)"


def _broken_bound(fault: OutOfRange) -> str:
    resource, bound = fault.resource, amount(fault.resource, fault.bound)
    rule = {
        "min": f"wants at least {bound} of {resource}",
        "max": f"allows at most {bound} of {resource}",
        "maxLimitRequestRatio": f"caps a {resource} limit at {fault.bound / 1000:g} x the request",
        "default": f"sets a default {resource} limit that is below the request",
    }[fault.rule]
    request, limit = (
        f"no {kind}" if millis is None else f"a {kind} of {amount(resource, millis)}"
        for kind, millis in (("request", fault.request), ("limit", fault.limit))
    )
    return f"{rule}, and {fault.container or 'the pod'} has {request} and {limit}"
