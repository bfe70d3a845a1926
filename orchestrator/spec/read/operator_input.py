"""Reads a manifest's `spec` as the operator and Spark do, where Berth's own form is stricter.

The operator turns most fields into `--conf` options, and Spark takes the last value of a key. So
where a field and `sparkConf` disagree, the order of the options decides. Sizes and counts are
not settled so, but refused later: the wrong one of two would be paid for, and go unnoticed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from orchestrator.errors import FieldPath, field_name
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.job import DynamicAllocation
from orchestrator.spec.parsers.spark_conf import correctly_cased
from orchestrator.spec.read.manifest import Manifest, ManifestRole, ManifestSpec
from orchestrator.spec.spark_conf import K8S
from orchestrator.spec.validation import FaultCollector

# For these, "" is the same as no value. Charts often render them so.
_UNSET_IF_EMPTY = frozenset(
    {"batchScheduler", "image", "imagePullPolicy", "mainApplicationFile", "memoryOverheadFactor"}
    | {"podName", "proxyUser", "serviceAccount", "sparkVersion"}
)
_PULL_POLICY = f"{K8S}.container.image.pullPolicy"


def tidied(content: Json, collector: FaultCollector) -> Json:
    """Return a manifest with the spellings that the operator allows changed to Berth's own."""
    if not isinstance(content.get("spec"), dict):
        return content
    spec = _without_empty(content["spec"])
    spec |= {role: _without_empty(spec[role]) for role in ROLES if isinstance(spec.get(role), dict)}
    if isinstance(deps := spec.get("deps"), dict):
        spec["deps"] = {name: _split_at_commas(items) for name, items in deps.items()}
    if "imagePullSecrets" in spec:
        spec["imagePullSecrets"] = _split_at_commas(spec["imagePullSecrets"])
    if isinstance(conf := spec.get("sparkConf"), dict):
        spec["sparkConf"] = dict(conf)
        for key in conf:
            if (meant := correctly_cased(key)) != key:
                problem, fix = "Spark ignores this key.", f"Did you mean `{meant}`?"
                collector.warn(("spec", "sparkConf", key), problem, fix)
                del spec["sparkConf"][key]
    return content | {"spec": spec}


def _without_empty(fields: Json) -> Json:
    return {key: it for key, it in fields.items() if it != "" or key not in _UNSET_IF_EMPTY}


def _split_at_commas(items: Any) -> Any:
    """Split a list's items as Spark does, to which the operator gives them joined by commas."""
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return items
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def settled(manifest: Manifest, collector: FaultCollector) -> ManifestSpec:
    """Return the spec without the loser of each field and conf key that disagree."""
    spec = _without_unused_allocation(manifest.spec, collector)
    conf, policy = dict(spec.spark_conf), spec.image_pull_policy
    if policy and conf.get(_PULL_POLICY, policy) != policy:  # Its option comes before the conf's.
        warn_of_loser(collector, ("imagePullPolicy",), ("sparkConf", _PULL_POLICY))
        policy = None
    winners = dict(_pod_settings_in_fields(spec, manifest.metadata.get("labels", {})))
    for setting in pod_settings.in_conf(spec.spark_conf):
        path, value = winners.get((setting.role, setting.kind, setting.key), ((), setting.value))
        if value != setting.value:
            warn_of_loser(collector, setting.path, path)
            del conf[str(setting.path[-1])]
    for role in ROLES:
        key, options = f"spark.{role}.extraJavaOptions", getattr(spec, role).java_options
        if options is not None and conf.pop(key, options) != options:
            warn_of_loser(collector, ("sparkConf", key), (role, "javaOptions"))
        for index, secret in enumerate(getattr(spec, role).secrets):
            key = f"{K8S}.{role}.secrets.{secret.name}"
            if conf.pop(key, secret.path) != secret.path:
                warn_of_loser(collector, ("sparkConf", key), (role, "secrets", index))
    return spec.model_copy(update={"spark_conf": conf, "image_pull_policy": policy})


def warn_of_loser(collector: FaultCollector, loser: FieldPath, winner: FieldPath) -> None:
    """Warn that one of two paths under `spec` has no effect."""
    problem = f"This disagrees with `{field_name(winner)}`, which wins, as on the operator."
    collector.warn(("spec", *loser), problem, "Keep one of the two.")


def _without_unused_allocation(spec: ManifestSpec, collector: FaultCollector) -> ManifestSpec:
    """Drop the settings of a `dynamicAllocation` that is not enabled, as the operator does."""
    is_on_in_conf = spec.spark_conf.get("spark.dynamicAllocation.enabled") == "true"
    enabled = spec.dynamic_allocation.enabled
    if enabled is False and not is_on_in_conf:
        off = DynamicAllocation.model_validate({"enabled": False})
        return spec.model_copy(update={"dynamic_allocation": off})
    if enabled or not is_on_in_conf:
        return spec
    if spec.dynamic_allocation.to_json():
        problem = (
            "This is not enabled, so it is left out, but `sparkConf` turns it on all the same."
        )
        fix = "Write `enabled: true`, or remove `spark.dynamicAllocation.enabled`."
        collector.warn(("spec", "dynamicAllocation"), problem, fix)
    return spec.model_copy(update={"dynamic_allocation": DynamicAllocation()})


def _pod_settings_in_fields(
    spec: ManifestSpec, labels: Mapping[str, str]
) -> Iterator[tuple[tuple[str | None, str, str | None], tuple[FieldPath, Any]]]:
    """Yield the target, path and value of each pod setting in a field, the strongest last."""
    if spec.image:
        for scope in (None, *ROLES):
            yield (scope, "image", None), (("image",), spec.image)
    for key, value in spec.node_selector.items():
        yield (None, "nodeSelector", key), (("nodeSelector", key), value)
    for role in ROLES:
        for key, value in labels.items():
            yield (role, "labels", key), (("metadata", "labels", key), value)
        for kind, name, path, given in _role_settings(getattr(spec, role)):
            yield (role, kind, name), ((role, *path), given)


def _role_settings(role: ManifestRole) -> Iterator[tuple[str, str | None, FieldPath, Any]]:
    for kind, field, value in (
        ("image", "image", role.image),
        ("serviceAccountName", "serviceAccount", role.service_account),
        ("schedulerName", "schedulerName", role.scheduler_name),
    ):
        if value:
            yield kind, None, (field,), value
    for kind, entries in (
        ("labels", role.labels),
        ("annotations", role.annotations),
        ("nodeSelector", role.node_selector),
    ):
        yield from ((kind, key, (kind, key), value) for key, value in entries.items())
    for name, value in role.env_vars.items():
        yield "env", name, ("envVars", name), {"value": value}
    for name, secret in role.env_secret_key_refs.items():
        source = {"valueFrom": {"secretKeyRef": secret.to_json()}}
        yield "env", name, ("envSecretKeyRefs", name), source
    for index, variable in enumerate(role.env or ()):
        yield "env", variable["name"], ("env", index), pod_settings.value_of(variable)
