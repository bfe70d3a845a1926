"""Proposes ways past the API server's refusals: quotas, LimitRanges and PriorityClasses."""

from collections.abc import Iterator

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies import sizes
from orchestrator.check.remedies.ways import Harm, Way
from orchestrator.check.setting_locations import SettingLocation, SettingLocations
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import overlay
from orchestrator.spec.messages import closest_match
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.spark_conf import K8S
from simulator import OutOfRange, OverQuota, Refusal, UnknownPriorityClass, Unspecified
from simulator.quantity import format_quantity

_SIDECAR_SIZE = {"cpu": "100m", "memory": "128Mi", "ephemeral-storage": "1Gi"}


def for_refusal(placed: PlacedJob, role: RoleName, refusal: Refusal) -> Iterator[Way]:
    """Yield ways past one refusal of a role's pod. Some may have no step."""
    pod = _PodResources(placed, role)
    match refusal:
        case Unspecified(containers=names):
            kind, resource = split_quota_resource(refusal.resource)
            for name in names:
                yield Way(Harm.ADDITION, [pod.set(name, kind, resource)])
        case OverQuota():
            kind, resource = split_quota_resource(refusal.resource)
            yield from sizes.making_room(placed, role, resource, limit=kind == "limits")
        case OutOfRange(rule="min", container=name, resource=resource, bound=least):
            yield Way(Harm.ADDITION, [pod.set(name, "requests", resource, least)])
        case OutOfRange(container=name, resource=resource, bound=bound, request=request):
            if refusal.rule == "max" and (request or 0) > bound:
                yield Way(Harm.CUT, [pod.set_sidecar(name, "requests", resource, bound)])
                yield from sizes.smaller(placed, role, resource, limit=resource == "cpu")
            else:
                is_missing = refusal.rule == "default" or refusal.limit is None
                harm = Harm.ADDITION if is_missing else Harm.CORRECTION
                yield Way(harm, [pod.set(name, "limits", resource, request)])
        case UnknownPriorityClass():
            yield from _for_priority_class(SettingLocations(placed, role), refusal)


def split_quota_resource(name: str) -> tuple[str, str]:
    """Split a name such as `limits.cpu` in two. A bare `cpu` means `requests.cpu`."""
    kind, _, resource = name.partition(".")
    return (kind, resource) if kind in ("requests", "limits") else ("requests", name)


def _for_priority_class(pod: SettingLocations, refusal: UnknownPriorityClass) -> Iterator[Way]:
    locations = [it for it in pod.in_spec("priorityClassName") if it.value == refusal.name]
    if meant := closest_match(refusal.name, refusal.known):
        note = f"Of the cluster's PriorityClasses, {meant} is the nearest to {refusal.name}."
        yield Way(
            Harm.CORRECTION,
            [[it.set(meant) for it in pod.to_set(locations, "priorityClassName")]],
            note,
        )
    note = "With no PriorityClass, a pod has the cluster's default priority."
    yield Way(Harm.CHANGE, [[it.set(None) for it in locations]], note)


class _PodResources:
    """Sets the requests and limits of the containers of one role's pod."""

    def __init__(self, placed: PlacedJob, role: RoleName) -> None:
        self._placed = placed
        self._role = role

    def set(
        self, container: str | None, kind: str, resource: str, millis: int | None = None
    ) -> list[Edit]:
        """Set a container's request or limit to `millis` or, without that, to a suitable amount."""
        if edits := self.set_sidecar(container, kind, resource, millis):
            return edits
        placed, role = self._placed, self._role
        size = placed.plan.role(role).size
        if resource == "memory":  # Spark always states it, so it can only be too small.
            short_mib = -(-(millis or 0) // (1000 * 2**20)) - size.memory_mib
            heap = f"{size.heap_mib + short_mib}m"
            return sizes.set_conf(placed, f"spark.{role}.memory", heap) if short_mib > 0 else []
        if resource == "cpu" and kind == "limits":
            return sizes.set_cpu_limit(placed, role, size.cpu_request)
        if resource == "cpu" and millis:
            amount = format_quantity(resource, millis)
            return sizes.set_conf(placed, f"{K8S}.{role}.request.cores", amount)
        return []

    def set_sidecar(
        self, container: str | None, kind: str, resource: str, millis: int | None
    ) -> list[Edit]:
        """Do as `set` does, but only for a container that is not Spark's."""
        pod = SettingLocations(self._placed, self._role)
        lists = (*pod.in_spec("containers"), *pod.in_spec("initContainers"))
        for location in reversed(lists) if container not in SPARK_CONTAINERS else ():
            if sidecar := next((it for it in location.value if it["name"] == container), None):
                amount = None if millis is None else format_quantity(resource, millis)
                resources = _resized(sidecar.get("resources", {}), kind, resource, amount)
                return [self._give_resources(location, sidecar["name"], resources)]
        return []

    def _give_resources(self, location: SettingLocation, name: str, resources: Json) -> Edit:
        """Set a sidecar's resources. Containers merge by name, so a job can for the config's."""
        if location.file == "config":
            field = str(location.path[-1])
            own = self._placed.job.role(self._role).pod_template.get("spec", {}).get(field, [])
            path = (self._role, "podTemplate", "spec", field)
            location = SettingLocation("job", path, [*own, {"name": name}])
        return location.set(
            [
                overlay(each, {"resources": resources}) if each["name"] == name else each
                for each in location.value
            ]
        )


def _resized(old: Json, kind: str, resource: str, amount: str | None) -> Json:
    """Return what to add to a container's `resources`."""
    size = amount or old.get("requests", {}).get(resource) or _SIDECAR_SIZE.get(resource)
    kinds = [kind, *(["limits"] if resource in old.get("limits", {}) else [])]
    return {each: {resource: size} for each in kinds}
