"""What the Kubeflow operator and its webhook add to a plan's pods, and create beside them.

A plan's templates hold none of it. The `operator` backend passes the options on, and `direct` does
the same work itself. Predicted pods show the result on both.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from orchestrator.errors import Fault
from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features import batch_scheduling, conf_dir, labels, monitoring, ui
from orchestrator.plan.operator_features.addition import Addition
from orchestrator.plan.templates import spark_container
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.merging import copy_json, overlay, overlay_in_place
from orchestrator.spec.pod_settings import PodSetting

_UNIQUE = (("volumeMounts", "mountPath", "a mount at"), ("ports", "name", "a port named"))


def with_operator_features(plan: Plan) -> Plan:
    """Return the plan with the operator's additions in its templates and its conf."""
    driver, executor = (
        replace(plan.role(role), template=operator_template(plan, role)) for role in ROLES
    )
    return replace(plan, conf=operator_conf(plan), driver=driver, executor=executor)


def operator_template(plan: Plan, role: RoleName) -> Json:
    """Return a copy of the role's template, with the operator's additions."""
    own, added = plan.role(role).template, _added(_additions(plan), role)
    template = copy_json(own)
    overlay_in_place(template, added)
    if ports := _in_spark(added, "ports"):  # A job may give the same port another name.
        spark_container(template)["ports"] = copy_json(_in_spark(own, "ports") + ports)
    return template


def operator_conf(plan: Plan) -> dict[str, str]:
    """Return a copy of the plan's conf, with the operator's additions."""
    conf, additions = dict(plan.conf), list(_additions(plan))
    if in_conf := list(pod_settings.in_conf(conf)):
        for key in _overridden(in_conf, additions):
            del conf[key]
    for each in additions:
        conf |= each.conf
    return conf


def operator_objects(plan: Plan) -> list[Json]:
    """Return the objects that the operator would create for the plan, besides the driver's own."""
    return [manifest for each in _additions(plan) for manifest in each.objects]


def feature_faults(plan: Plan) -> Iterator[Fault]:
    """Yield the mounts and ports of the job's own that clash with those of a feature."""
    for name, feature in (("sparkConfigMap", conf_dir), ("monitoring", monitoring)):
        for addition in feature.additions(plan):
            for role, added in addition.templates.items():
                for field, key, what in _UNIQUE:
                    own = {it.get(key) for it in _in_spark(plan.role(role).template, field)}
                    for value in own.intersection(it[key] for it in _in_spark(added, field)):
                        problem = f"This gives the {role} {what} {value}, which it has already."
                        yield Fault(("operator", name), problem, "Remove or change the job's own.")


def _in_spark(template: Json, field: str) -> list[Json]:
    containers = template.get("spec", {}).get("containers")
    return list(containers[0].get(field, ())) if containers else []


def _additions(plan: Plan) -> Iterator[Addition]:
    for feature in (labels, conf_dir, monitoring, batch_scheduling, ui):
        yield from feature.additions(plan)


def _added(additions: Iterable[Addition], role: RoleName) -> Json:
    return overlay(*(it.templates.get(role, {}) for it in additions))


def _overridden(in_conf: list[PodSetting], additions: list[Addition]) -> set[str]:
    """Return the conf keys that Spark would lay over the added settings. Templates have them."""
    added = (it for role in ROLES for it in pod_settings.in_template(_added(additions, role), role))
    targets = {(it.role, it.kind, it.key) for it in added}
    return {
        str(it.path[-1])
        for it in in_conf
        if any((role, it.kind, it.key) in targets for role in ROLES if it.role in (None, role))
    }
