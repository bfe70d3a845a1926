"""Turns the layers into the parts of one role's pod template, weakest first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from orchestrator.plan.affinity import REQUIRED
from orchestrator.plan.eviction import NO_EVICTION
from orchestrator.plan.layers import BERTH, JOB, Layer, last
from orchestrator.spec import pod_settings
from orchestrator.spec.config import CapacityRules, Defaults
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import PodFields
from orchestrator.spec.pod_settings import SPARK, in_spark_container


class TemplatePart(NamedTuple):
    """A piece of a pod template, and its layer. It may share data with the config: only read it."""

    source: str
    template: Json


def wants_spot(layers: Sequence[Layer]) -> bool:
    flags = (getattr(layer.settings, "interruptible", None) for layer in layers)
    return bool(last(flag for flag in flags if isinstance(flag, bool)))


def layer_parts(layers: Sequence[Layer], role: RoleName) -> Iterator[TemplatePart]:
    """Yield Berth's own defaults, and then what each layer gives the role."""
    # The variables of a namespace's thousands of Services can stop a pod from starting.
    yield TemplatePart(
        BERTH, {"spec": {"enableServiceLinks": False, "containers": [{"name": SPARK}]}}
    )
    if role == "driver":
        yield TemplatePart(BERTH, {"metadata": {"annotations": dict(NO_EVICTION)}})
    has_own_account = False
    for layer in layers:
        in_conf = list(pod_settings.in_conf(layer.settings.spark_conf))
        both = list(_scope_parts(layer, None, role, in_conf))
        own = list(_scope_parts(layer, role, role, in_conf))
        yield from both
        has_own_account = has_own_account or _account(own) is not None
        # As in Spark, executors with no account of their own take the driver's.
        inherits = role == "executor" and not has_own_account and _account(both) is None
        if inherits and (account := _account(_scope_parts(layer, "driver", "driver", in_conf))):
            yield TemplatePart(f"{layer.source}.driver", {"spec": {"serviceAccountName": account}})
        yield from own


def capacity_parts(layers: Sequence[Layer], *, on_spot: bool) -> Iterator[TemplatePart]:
    """Yield the rules for spot nodes, or for other nodes. Only the last `requirement` counts."""
    requirement = None
    for layer in layers:
        if not isinstance(defaults := layer.settings, Defaults):
            continue
        rules = defaults.interruptible if on_spot else defaults.non_interruptible
        if not isinstance(rules, CapacityRules):
            continue
        source = f"{layer.source}.{'interruptible' if on_spot else 'nonInterruptible'}"
        spec = {"tolerations": rules.tolerations, "nodeSelector": rules.node_selector}
        yield TemplatePart(source, {"spec": {key: value for key, value in spec.items() if value}})
        if rules.requirement:
            terms = {"nodeSelectorTerms": [{"matchExpressions": [rules.requirement]}]}
            requirement = TemplatePart(
                source, {"spec": {"affinity": {"nodeAffinity": {REQUIRED: terms}}}}
            )
    if requirement:
        yield requirement


def resource_parts(layers: Sequence[Layer], requested: Iterable[str]) -> Iterator[TemplatePart]:
    """Yield the `resourceTolerations` of the resources that the role requests."""
    resources = set(requested)
    for layer in layers:
        if isinstance(layer.settings, Defaults):
            for resource, tolerations in layer.settings.resource_tolerations.items():
                if resource in resources and tolerations:
                    source = f"{layer.source}.resourceTolerations"
                    yield TemplatePart(source, {"spec": {"tolerations": tolerations}})


def is_jobs_own(part: TemplatePart) -> bool:
    return part.source.partition(".")[0] == JOB


def _scope_parts(
    layer: Layer, scope_name: RoleName | None, role: RoleName, conf: list[pod_settings.PodSetting]
) -> Iterator[TemplatePart]:
    scope: PodFields = layer.settings.role(scope_name) if scope_name else layer.settings
    source = f"{layer.source}.{scope_name}" if scope_name else layer.source
    in_conf = [setting for setting in conf if setting.role == scope_name]
    for setting in _referred_to(scope.pod_template, in_conf) if in_conf else ():
        yield TemplatePart(f"{layer.source}.sparkConf", setting.as_template())
    if scope.pod_template:
        yield TemplatePart(source, _with_spark_named(scope.pod_template, role))
    for setting in pod_settings.in_fields(scope, scope_name):
        yield TemplatePart(source, setting.as_template())
    for setting in in_conf:
        yield TemplatePart(f"{layer.source}.sparkConf", setting.as_template())
    if scope_name and (gpu := layer.settings.role(scope_name).gpu):
        limits = {gpu.name: str(gpu.quantity)}
        yield TemplatePart(source, in_spark_container(resources={"limits": limits}))


def _referred_to(
    template: Json, conf: list[pod_settings.PodSetting]
) -> Iterator[pod_settings.PodSetting]:
    """Yield the conf's variables that must be declared first, as the template's refer to them."""
    sparks = [container for _, container in pod_settings.spark_containers(template)]
    text = "\n".join(it.get("value", "") for spark in sparks for it in spark.get("env", ()))
    for setting in conf:
        is_referred_to = setting.kind == "env" and f"$({setting.key})" in text
        if is_referred_to and "$(" not in setting.value.get("value", ""):
            yield setting


def _with_spark_named(template: Json, role: RoleName) -> Json:
    """Give Spark's container one name, and take out the image that Spark would overwrite."""
    spec = dict(template.get("spec", {}))
    if account := spec.pop("serviceAccount", None):  # The API's older name for it.
        spec.setdefault("serviceAccountName", account)
    names = [container["name"] for _, container in pod_settings.spark_containers(template)]
    other = f"spark-kubernetes-{'executor' if role == 'driver' else 'driver'}"
    spec["containers"] = [
        {key: value for key, value in container.items() if key != "image"} | {"name": SPARK}
        if container["name"] in names
        else container
        for container in spec.get("containers", ())
        if container["name"] != other or names == [other]
    ]
    return {**template, "spec": spec}


def _account(parts: Iterable[TemplatePart]) -> str | None:
    specs = (part.template.get("spec", {}) for part in parts)
    account: str | None = last(spec.get("serviceAccountName") for spec in specs)
    return account
