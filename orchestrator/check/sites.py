"""Finds where, in the job or the config, a rule of a pod was written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrator.check.changes import Change, File, dotted, spelt
from orchestrator.check.trial import Trial
from orchestrator.errors import FieldPath
from orchestrator.plan.affinity import REQUIRED
from orchestrator.plan.layers import JOB
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import Settings
from simulator import Requirement, causes

_POD = ("podTemplate", "spec")


@dataclass(frozen=True)
class Site:
    file: File
    path: FieldPath
    value: Any
    is_about_spot: bool = False

    def set(self, value: Any) -> Change:
        return Change(self.file, self.path, value)


class Sites:
    """The places that shape one role's pod. Each method lists the weakest layer first."""

    def __init__(self, trial: Trial, role: RoleName) -> None:
        self._trial = trial
        self._role = role
        on_spot = trial.plan.on_spot and role == "executor"
        self._capacity = "interruptible" if on_spot else "nonInterruptible"

    def of(self, cause: causes.Cause) -> list[Site]:
        """Where the rule behind a cause was written. None if admission added it, or nobody did."""
        match cause:
            case causes.LabelMismatch(Requirement() as requirement, in_node_selector=True):
                return list(self._selecting(requirement.key))
            case causes.LabelMismatch(Requirement() as requirement):
                return list(self._requiring(requirement))
            case causes.NotNamed():
                return [it for it in self._node_affinities() if any(_parts(it, "matchFields"))]
            case causes.OtherNodeName():
                return self.in_spec("nodeName")
            case causes.PortTaken():
                return [site for site in self.in_spec("hostNetwork") if site.value]
            case causes.NoTopologyLabel(constraint) | causes.TooSkewed(constraint):
                return self._with_key(constraint.topology_key, "topologySpreadConstraints")
            case causes.AffinityUnmet(term):
                return self._with_key(term.topology_key, "affinity", "podAffinity", REQUIRED)
            case causes.AntiAffinityUnmet(term):
                return self._with_key(term.topology_key, "affinity", "podAntiAffinity", REQUIRED)
        return []

    def in_spec(self, *path: str) -> list[Site]:
        return list(self._at((*_POD, *path), (self._role, *_POD, *path)))

    def name(self, site: Site) -> str:
        path = spelt(site.file, site.path, self._trial.job)
        for index, key in enumerate(path):
            if str(key).lower().endswith(("affinity", "selector")):  # The rest says nothing new.
                path = path[: index + 1]
                break
        return f"the {site.file}'s {dotted(path)}"

    def _layers(self) -> Iterator[tuple[File, FieldPath, Settings]]:
        for layer in self._trial.draft.layers:
            if layer.source == JOB:
                yield "job", (), layer.settings
            elif layer.source.startswith("queues."):
                yield (
                    "config",
                    ("queues", self._trial.plan.policy.queue, "defaults"),
                    layer.settings,
                )
            else:
                yield "config", (layer.source,), layer.settings

    def _at(self, *paths: FieldPath) -> Iterator[Site]:
        for file, prefix, settings in self._layers():
            document = settings.to_json()
            for path in paths:
                value: Any = document
                for key in path:
                    value = value.get(key) if isinstance(value, dict) else None
                if value is not None:
                    yield Site(file, (*prefix, *path), value, path[0] == self._capacity)

    def _selecting(self, key: str) -> Iterator[Site]:
        in_conf = {
            setting.path: None
            for _, _, settings in self._layers()
            for setting in pod_settings.in_conf(settings.spark_conf)
            if (setting.kind, setting.key) == ("nodeSelector", key)
            and setting.role in (None, self._role)
        }
        entry = ("nodeSelector", key)
        yield from self._at((*_POD, *entry), (self._role, *_POD, *entry), *in_conf)
        yield from self._at((self._capacity, *entry))

    def _node_affinities(self) -> list[Site]:
        return self.in_spec("affinity", "nodeAffinity", REQUIRED)

    def _requiring(self, requirement: Requirement) -> Iterator[Site]:
        for site in self._node_affinities():
            written = (*_parts(site, "matchExpressions"), *_parts(site, "matchFields"))
            if requirement in map(Requirement.parse, written):
                yield site
        for site in self._at((self._capacity, "requirement")):
            if Requirement.parse(site.value) == requirement:
                yield site

    def _with_key(self, topology_key: str, *path: str) -> list[Site]:
        sites = self.in_spec(*path)
        return [it for it in sites if any(rule["topologyKey"] == topology_key for rule in it.value)]


def _parts(site: Site, group: str) -> Iterator[Json]:
    for term in site.value["nodeSelectorTerms"]:
        yield from term.get(group, ())
