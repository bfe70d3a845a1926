"""Reads Flyte's `plugins:` block, as users paste it, into a layer of defaults."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.fields import Json
from orchestrator.spec.messages import closest_match, describe_value
from orchestrator.spec.parsers.pod import PodReader
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.pod_settings import SPARK
from orchestrator.spec.validation import FaultCollector

_POD = ("podTemplate", "spec")
_METADATA = ("podTemplate", "metadata")
_CONTAINER = (*_POD, "containers", 0)
_REQUIREMENT = "NodeSelectorRequirement"
HISTORY_SERVER = "historyServerUrl"

# By plugin and key: the value's type, and its place in Berth's `defaults`.
KEYS: Mapping[str, Mapping[str, tuple[str, FieldPath]]] = {
    "k8s": {
        "default-affinity": ("Affinity", (*_POD, "affinity")),
        "default-annotations": ("{str}", (*_METADATA, "annotations")),
        "default-env-vars": ("{str}", ("env",)),
        "default-env-vars-from-env": ("{str}", ("envFromEnv",)),
        "default-labels": ("{str}", ("labels",)),
        "default-node-selector": ("{str}", (*_POD, "nodeSelector")),
        "default-pod-dns-config": ("PodDNSConfig", (*_POD, "dnsConfig")),
        "default-pod-security-context": ("PodSecurityContext", (*_POD, "securityContext")),
        "default-security-context": ("SecurityContext", (*_CONTAINER, "securityContext")),
        "default-tolerations": ("[Toleration]", (*_POD, "tolerations")),
        "enable-host-networking-pod": ("bool", (*_POD, "hostNetwork")),
        "interruptible-node-selector": ("{str}", ("interruptible", "nodeSelector")),
        "interruptible-node-selector-requirement": (_REQUIREMENT, ("interruptible", "requirement")),
        "interruptible-tolerations": ("[Toleration]", ("interruptible", "tolerations")),
        "non-interruptible-node-selector-requirement": (
            _REQUIREMENT,
            ("nonInterruptible", "requirement"),
        ),
        "resource-tolerations": ("{[Toleration]}", ("resourceTolerations",)),
        "scheduler-name": ("str", (*_POD, "schedulerName")),
    },
    "spark": {
        "spark-config-default": ("{str}", ("sparkConf",)),
        "spark-history-server-url": ("str", (HISTORY_SERVER,)),
    },
}
_USE_ENV_FROM = "Put `envFrom` on the container `spark` in `defaults.podTemplate`."
_ALTERNATIVE_BY_KEY = {
    "default-cpus": "Spark sizes its own pods: set `defaults.executor.cores`.",
    "default-memory": "Spark sizes its own pods: set `defaults.executor.memory`.",
    "default-env-from-configmaps": _USE_ENV_FROM,
    "default-env-from-secrets": _USE_ENV_FROM,
    "default-pod-template-name": "Put the template's content in `defaults.podTemplate`.",
    "image-pull-policy": "Set `defaults.imagePullPolicy`.",
}


def read_plugins(block: Any, collector: FaultCollector) -> Json:
    """Convert Flyte's block to the content of a `defaults` layer.

    The result may also hold `HISTORY_SERVER`, which the caller moves to the config's top level.
    """
    layer: Json = {}
    reader = PodReader(collector, flyte_syntax=True)
    for plugin, settings in read_mapping(block, ("plugins",), collector).items():
        if plugin not in KEYS:
            _report_unsupported_key(("plugins", plugin), KEYS, collector)
            continue
        for key, value in read_mapping(settings, ("plugins", plugin), collector).items():
            path, faults_before = ("plugins", plugin, key), len(collector.faults)
            if key not in KEYS[plugin]:
                _report_unsupported_key(path, KEYS[plugin], collector)
            elif value not in (None, "", [], {}):
                kind, place = KEYS[plugin][key]
                typed = reader.read(value, kind, path)
                if len(collector.faults) == faults_before:
                    _put(layer, place, typed)
    return layer


def concerns_spark(plugin: str, key: str) -> bool:
    """Tell whether Berth reads a key, or the user should hear that it doesn't."""
    is_size = key in ("default-cpus", "default-memory")  # Flyte gives Spark's pods neither.
    is_known = key in KEYS[plugin] or (key in _ALTERNATIVE_BY_KEY and not is_size)
    return is_known or bool(_misspelling_of(key, KEYS[plugin]))


def _misspelling_of(name: str, known: Mapping[str, Any]) -> str | None:
    return None if name in _ALTERNATIVE_BY_KEY else closest_match(name, known, cutoff=0.88)


def as_flyte_fault(fault: Fault) -> Fault:
    """Change a fault's path from the converted layer to the Flyte key that the user wrote."""
    for plugin, keys in KEYS.items():
        for key, (_, place) in keys.items():
            if fault.path[: len(place) + 1] == ("plugins", *place):
                rest = fault.path[len(place) + 1 :]
                return replace(fault, path=("plugins", plugin, key, *rest))
    return fault


def read_mapping(value: Any, path: FieldPath, collector: FaultCollector) -> Json:
    value = merge_map_list({} if value is None else value)
    if isinstance(value, dict):
        return value
    collector.refuse(
        path, f"Expected a mapping, but found {describe_value(value)}.", "Paste it whole."
    )
    return {}


def _report_unsupported_key(
    path: FieldPath, known: Mapping[str, Any], collector: FaultCollector
) -> None:
    """Refuse a key that looks like a misspelling of a known one, and warn of any other."""
    name = str(path[-1])
    if meant := _misspelling_of(name, known):
        collector.refuse(path, "Flyte has no such key.", f"Did you mean `{meant}`?")
    else:
        fix = _ALTERNATIVE_BY_KEY.get(name, "You can remove it.")
        collector.warn(path, "Flyte doesn't give this to Spark's pods, so it is left out.", fix)


def _put(layer: Json, place: FieldPath, value: Any) -> None:
    target: Any = layer
    for step in place[:-1]:
        if isinstance(step, int):
            target = target[step]
        else:
            target = target.setdefault(step, [{"name": SPARK}] if step == "containers" else {})
    target[place[-1]] = value
