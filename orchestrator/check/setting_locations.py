"""Finds where in the job or the config a pod's setting was written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.check.edits import Edit, FileKind, dotted, path_as_written
from orchestrator.check.placed_job import PlacedJob
from orchestrator.errors import FieldPath
from orchestrator.plan.affinity import REQUIRED
from orchestrator.plan.layers import JOB
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import Settings
from simulator import Requirement, causes
from simulator.rejections import PoolCause

_POD = ("podTemplate", "spec")


@dataclass(frozen=True)
class SettingLocation:
    """One field of the job or the config, with the value that it has now."""

    file: FileKind
    path: FieldPath
    value: Any
    is_spot_rule: bool = False  # It is under `interruptible` or `nonInterruptible`.

    def set(self, value: Any) -> Edit:
        return Edit(self.file, self.path, value)


class SettingLocations:
    """Looks up the settings of one role's pod. Results list the layer of least precedence first."""

    def __init__(self, placed: PlacedJob, role: RoleName) -> None:
        self._placed = placed
        self._role = role
        on_spot = placed.plan.on_spot and role == "executor"
        self._spot_field = "interruptible" if on_spot else "nonInterruptible"

    def of(self, cause: causes.Cause | PoolCause) -> list[SettingLocation]:
        """Find the settings that led to a cause. There are none if, say, a webhook added it."""
        match cause:
            case causes.LabelMismatch(Requirement() as requirement, in_node_selector=True):
                return list(self._node_selector_entries(requirement.key))
            case causes.LabelMismatch(Requirement() as requirement):
                return list(self._with_requirement(requirement))
            case causes.NotNamed():
                return [
                    it for it in self._node_affinities() if any(_requirements(it, "matchFields"))
                ]
            case causes.OtherNodeName():
                return self.in_spec("nodeName")
            case causes.PortTaken():
                return [location for location in self.in_spec("hostNetwork") if location.value]
            case causes.NoTopologyLabel(constraint) | causes.TooSkewed(constraint):
                return self._with_topology_key(constraint.topology_key, "topologySpreadConstraints")
            case causes.AffinityUnmet(term):
                return self._with_topology_key(
                    term.topology_key, "affinity", "podAffinity", REQUIRED
                )
            case causes.AntiAffinityUnmet(term):
                return self._with_topology_key(
                    term.topology_key, "affinity", "podAntiAffinity", REQUIRED
                )
        return []

    def in_spec(self, *path: str) -> list[SettingLocation]:
        """Find a field of the pod's spec, whether it is set for both roles or for this one."""
        return list(self._at((*_POD, *path), (self._role, *_POD, *path)))

    def to_set(self, locations: Sequence[SettingLocation], *path: str) -> list[SettingLocation]:
        """Say where to change the value of a field of the pod's spec that `locations` give.

        That is in each of the job's own, as two spellings must agree. If only the config has it,
        the job overrides it: once for both roles, where both have that value and the format allows.
        """
        if own := [it for it in locations if it.file == "job"]:
            return own
        job, pods = self._placed.job, self._placed.pods
        has_shared_place = job.written_as == "Job" or path[0] == "nodeSelector"
        is_shared = has_shared_place and len({_get(it["spec"], path) for it in pods.values()}) == 1
        scope = () if is_shared else (self._role,)
        return [SettingLocation("job", (*scope, *_POD, *path), None)] if locations else []

    def name(self, location: SettingLocation) -> str:
        """Name a location for a message, such as "the job's spec.executor.nodeSelector"."""
        path = path_as_written(location.file, location.path, self._placed.job)
        for index, key in enumerate(path):
            if str(key).lower().endswith(("affinity", "selector")):  # The message has the rest.
                path = path[: index + 1]
                break
        return f"the {location.file}'s {dotted(path)}"

    def _layers(self) -> Iterator[tuple[FileKind, FieldPath, Settings]]:
        for layer in self._placed.draft.layers:
            if layer.source == JOB:
                yield "job", (), layer.settings
            elif layer.source.startswith("queues."):
                yield (
                    "config",
                    ("queues", self._placed.plan.policy.queue, "defaults"),
                    layer.settings,
                )
            else:
                yield "config", tuple(layer.source.split(".")), layer.settings

    def _at(self, *paths: FieldPath) -> Iterator[SettingLocation]:
        for file, prefix, settings in self._layers():
            document = settings.to_json()
            for path in paths:
                if (value := _get(document, path)) is not None:
                    yield SettingLocation(
                        file, (*prefix, *path), value, path[0] == self._spot_field
                    )

    def _node_selector_entries(self, key: str) -> Iterator[SettingLocation]:
        in_conf = {
            setting.path: None
            for _, _, settings in self._layers()
            for setting in pod_settings.in_conf(settings.spark_conf)
            if (setting.kind, setting.key) == ("nodeSelector", key)
            and setting.role in (None, self._role)
        }
        entry = ("nodeSelector", key)
        yield from self._at((*_POD, *entry), (self._role, *_POD, *entry), *in_conf)
        yield from self._at((self._spot_field, *entry))

    def _node_affinities(self) -> list[SettingLocation]:
        return self.in_spec("affinity", "nodeAffinity", REQUIRED)

    def _with_requirement(self, requirement: Requirement) -> Iterator[SettingLocation]:
        for location in self._node_affinities():
            written = (
                *_requirements(location, "matchExpressions"),
                *_requirements(location, "matchFields"),
            )
            if requirement in map(Requirement.parse, written):
                yield location
        for location in self._at((self._spot_field, "requirement")):
            if Requirement.parse(location.value) == requirement:
                yield location

    def _with_topology_key(self, topology_key: str, *path: str) -> list[SettingLocation]:
        locations = self.in_spec(*path)
        return [
            it for it in locations if any(rule["topologyKey"] == topology_key for rule in it.value)
        ]


def _get(value: Any, path: FieldPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _requirements(location: SettingLocation, group: str) -> Iterator[Json]:
    for term in location.value["nodeSelectorTerms"]:
        yield from term.get(group, ())
