"""Proposes edits that might get a pod past an obstacle. The search finds out whether they do."""

import difflib
import itertools
from collections.abc import Iterator, Sequence

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies import steps
from orchestrator.check.remedies.steps import Step, Steps
from orchestrator.check.setting_locations import SettingLocation, SettingLocations
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import overlay
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.spark_conf import K8S
from simulator import (
    Obstacle,
    OutOfRange,
    OverQuota,
    Refusal,
    Rejection,
    Requirement,
    Taint,
    Unspecified,
    causes,
)
from simulator.quantity import format_quantity

Candidate = tuple[Steps, ...]  # One step is taken from each, and they are applied together.

_MAX_GROUPS, _MAX_CANDIDATES_PER_GROUP = 6, 4
_CONTROL_PLANE_TAINTS = ("node-role.kubernetes.io/", "CriticalAddonsOnly")
_SIDECAR_SIZE = {"cpu": "100m", "memory": "128Mi", "ephemeral-storage": "1Gi"}


def candidates(placed: PlacedJob) -> Iterator[Candidate]:
    """Yield the candidates for the first thing in the job's way, the most promising first."""
    if placed.queue_fault:
        yield from ((way,) for way in _for_queue_limits(placed) if way)
    elif placed.placement.obstacles:
        yield from _for_obstacle(placed, placed.placement.obstacles[0])


def _for_queue_limits(placed: PlacedJob) -> Iterator[Steps]:
    yield steps.fewer_at_start(placed)
    for limited in placed.config.queues[placed.plan.policy.queue].limits:
        kind, resource = _split_quota_resource(limited)
        for role in ("executor", "driver"):
            yield from steps.smaller(placed, role, resource, limit=kind == "limits")


def _for_obstacle(placed: PlacedJob, obstacle: Obstacle) -> Iterator[Candidate]:
    builder = _CandidateBuilder(placed, obstacle.role)
    if obstacle.refusals:
        yield from ((way,) for way in builder.for_refusal(obstacle.refusals[0]))
    else:
        yield from ((builder.for_full_pool(pool.name),) for pool in obstacle.full_pools)
        by_group = filter(None, (list(builder.for_nodes(it)) for it in obstacle.rejections[:100]))
        for group in itertools.islice(by_group, _MAX_GROUPS):
            yield from group
    if obstacle.role == "executor" and (fewer := steps.fewer_executors(placed)):
        yield (fewer,)


class _CandidateBuilder:
    """Builds the candidates for one role's pod."""

    def __init__(self, placed: PlacedJob, role: RoleName) -> None:
        self._placed = placed
        self._role = role
        self._locations = SettingLocations(placed, role)
        self._spec = (role, "podTemplate", "spec")

    def for_nodes(self, rejection: Rejection) -> Iterator[Candidate]:
        """Yield candidates that each clear every cause that keeps the pod off a group of nodes."""
        taints, unmet, needs = [], [], []
        for cause in rejection.causes:
            match cause:
                case causes.UntoleratedTaint(taint):
                    taints.append(taint)
                case causes.LabelMismatch(in_node_selector=False) | causes.NotNamed():
                    unmet.append(cause)
                case causes.Insufficient(resource):
                    needs.append(self._smaller(resource))
                case _:
                    needs.append([[step] for step in self._for_cause(cause, rejection) if step])
        if taints:
            needs.append([[step] for step in self._tolerate(taints)])
        if unmet:
            needs.append([[step] for step in self._relax_affinity(unmet) if step])
        return itertools.islice(itertools.product(*needs), _MAX_CANDIDATES_PER_GROUP)

    def for_full_pool(self, name: str) -> Steps:
        pools = self._placed.config.to_json()["nodePools"]

        def raised(by: int) -> list[Json]:
            return [p | {"maxNodes": p["maxNodes"] + by} if p["name"] == name else p for p in pools]

        increases = range(1, min(self._placed.plan.min_instances, 1000) + 2)
        return [[Edit("config", ("nodePools",), raised(by))] for by in increases]

    def for_refusal(self, refusal: Refusal) -> Iterator[Steps]:
        kind, resource = _split_quota_resource(refusal.resource)
        match refusal:
            case Unspecified(containers=names):
                yield [[it for name in names for it in self._set_resource(name, kind, resource)]]
            case OverQuota():
                yield from self._smaller(resource, limit=kind == "limits")
            case OutOfRange(rule="min", container=name, bound=least):
                yield [self._set_resource(name, "requests", resource, least)]
            case OutOfRange(container=name, bound=bound, request=request):
                if refusal.rule == "max" and (request or 0) > bound:
                    yield [self._set_resource(name, "requests", resource, bound, only_sidecar=True)]
                    yield from self._smaller(resource, limit=resource == "cpu")
                else:
                    yield [self._set_resource(name, "limits", resource, request)]

    def _smaller(self, resource: str, *, limit: bool = False) -> list[Steps]:
        """List ways to shrink the pod. For an executor, a smaller driver may also make room."""
        roles: Sequence[RoleName] = (
            ["executor", "driver"] if self._role == "executor" else ["driver"]
        )
        return [it for r in roles for it in steps.smaller(self._placed, r, resource, limit=limit)]

    def _set_resource(
        self,
        container: str | None,
        kind: str,
        resource: str,
        millis: int | None = None,
        *,
        only_sidecar: bool = False,
    ) -> Step:
        """Set a container's request or limit to `millis` or, without that, to a suitable amount."""
        amount = None if millis is None else format_quantity(resource, millis)
        lists = (*self._locations.in_spec("containers"), *self._locations.in_spec("initContainers"))
        for location in reversed(lists) if container not in SPARK_CONTAINERS else ():
            if sidecar := next((it for it in location.value if it["name"] == container), None):
                resources = _resized(sidecar.get("resources", {}), kind, resource, amount)
                return [self._give_resources(location, sidecar["name"], resources)]
        placed, role = self._placed, self._role
        if only_sidecar or resource not in ("cpu", "memory"):
            return []
        size = placed.plan.role(role).size
        if resource == "memory":  # Spark always states it, so it can only be too small.
            short_mib = -(-(millis or 0) // (1000 * 2**20)) - size.memory_mib
            return steps.set_conf(placed, f"spark.{role}.memory", f"{size.heap_mib + short_mib}m")
        if kind == "limits":
            return steps.set_cpu_limit(placed, role, size.cpu_request)
        return steps.set_conf(placed, f"{K8S}.{role}.request.cores", amount)

    def _give_resources(self, location: SettingLocation, name: str, resources: Json) -> Edit:
        """Set a sidecar's resources. Containers merge by name, so a job can for the config's."""
        if location.file == "config":
            field = str(location.path[-1])
            own = self._placed.job.role(self._role).pod_template.get("spec", {}).get(field, [])
            location = SettingLocation("job", (*self._spec, field), [*own, {"name": name}])
        return location.set(
            [
                overlay(each, {"resources": resources}) if each["name"] == name else each
                for each in location.value
            ]
        )

    def _tolerate(self, taints: Sequence[Taint]) -> Iterator[Step]:
        """Tolerate the taints, unless they mark an unhealthy node or one of the control plane."""
        if any(it.is_passing or it.key.startswith(_CONTROL_PLANE_TAINTS) for it in taints):
            return
        own = self._placed.job.role(self._role).pod_template.get("spec", {}).get("tolerations", [])
        added = [
            {"key": key}
            | ({"operator": "Equal", "value": value} if value else {"operator": "Exists"})
            | {"effect": effect}
            for key, value, effect in taints
        ]
        yield [Edit("job", (*self._spec, "tolerations"), [*own, *added])]

    def _for_cause(self, cause: causes.Cause, rejection: Rejection) -> Iterator[Step]:
        locations = self._locations.of(cause)
        match cause:
            case causes.LabelMismatch(Requirement() as requirement):
                yield from self._toggle_interruptible(locations)
                if locations and not locations[-1].is_spot_rule:
                    yield self._select_nearest_value(requirement, locations[-1], rejection)
                yield [location.set(None) for location in locations]
            case causes.OtherNodeName():
                yield [location.set(None) for location in locations]
            case causes.PortTaken() if locations:
                yield [Edit("job", (*self._spec, "hostNetwork"), False)]
            case causes.NoTopologyLabel(constraint) | causes.TooSkewed(constraint):
                yield [_soften_spread(location, constraint.topology_key) for location in locations]
            case causes.AffinityUnmet(term) | causes.AntiAffinityUnmet(term):
                yield [_drop_terms(location, term.topology_key) for location in locations]
            case causes.Repelled(term):  # It may be the driver's own term against its executors.
                driver_locations = SettingLocations(self._placed, "driver").of(
                    causes.AntiAffinityUnmet(term)
                )
                yield [_drop_terms(location, term.topology_key) for location in driver_locations]

    def _select_nearest_value(
        self, wanted: Requirement, location: SettingLocation, nodes: Rejection
    ) -> Step:
        present = {self._placed.cluster.node(name).labels.get(wanted.key) for name in nodes.nodes}
        values = sorted(value for value in present if value is not None)
        nearest = difflib.get_close_matches(wanted.values[0], values, n=1, cutoff=0)
        if location.file == "config":  # The job can override the config's entry.
            location = SettingLocation("job", (*self._spec, "nodeSelector", wanted.key), None)
        return [location.set(value) for value in nearest]

    def _relax_affinity(self, unmet: Sequence[causes.Cause]) -> Iterator[Step]:
        locations = list(
            {it.path: it for cause in unmet for it in self._locations.of(cause)}.values()
        )
        yield from self._toggle_interruptible(locations)
        failed = {it.requirement for it in unmet if isinstance(it, causes.LabelMismatch)}
        yield [_drop_requirements(location, failed) for location in locations]

    def _toggle_interruptible(self, locations: Sequence[SettingLocation]) -> Iterator[Step]:
        may_choose = self._role == "executor" and self._placed.job.written_as == "Job"
        if may_choose and any(location.is_spot_rule for location in locations):
            yield [Edit("job", ("interruptible",), not self._placed.plan.on_spot)]


def _split_quota_resource(name: str) -> tuple[str, str]:
    """Split a name such as `limits.cpu` in two. A bare `cpu` means `requests.cpu`."""
    kind, _, resource = name.partition(".")
    return (kind, resource) if kind in ("requests", "limits") else ("requests", name)


def _drop_requirements(location: SettingLocation, failed: set[Requirement | None]) -> Edit:
    if location.is_spot_rule:
        return location.set(None)
    terms = []
    for term in location.value["nodeSelectorTerms"]:
        kept = {
            group: [each for each in written if Requirement.parse(each) not in failed]
            for group, written in term.items()
        }
        terms.append({group: written for group, written in kept.items() if written})
    # An empty term matches no node. To allow every node, the whole affinity has to go.
    return location.set({"nodeSelectorTerms": terms} if failed and all(terms) else None)


def _soften_spread(location: SettingLocation, key: str) -> Edit:
    others = [each for each in location.value if each["topologyKey"] != key]
    rule = next(each for each in location.value if each["topologyKey"] == key)
    soft = {name: value for name, value in rule.items() if name != "minDomains"}
    return location.set([*others, soft | {"whenUnsatisfiable": "ScheduleAnyway"}])


def _drop_terms(location: SettingLocation, key: str) -> Edit:
    return location.set([each for each in location.value if each["topologyKey"] != key] or None)


def _resized(old: Json, kind: str, resource: str, amount: str | None) -> Json:
    """Return what to add to a container's `resources`."""
    size = amount or old.get("requests", {}).get(resource) or _SIDECAR_SIZE.get(resource)
    kinds = [kind, *(["limits"] if resource in old.get("limits", {}) else [])]
    return {each: {resource: size} for each in kinds}
