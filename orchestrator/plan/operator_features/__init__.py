"""What the Kubeflow operator and its webhook add to a plan's pods, and create beside them.

A plan's templates hold none of it. The `operator` backend passes the options on, and `direct` does
the same work itself. Predicted pods show the result on both.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.plan.model import Plan, RolePlan
from orchestrator.plan.operator_features import batch_scheduling, conf_dir, labels, monitoring, ui
from orchestrator.plan.operator_features.addition import Addition
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.merging import overlay


def with_operator_features(plan: Plan) -> Plan:
    """Return the plan with the operator's additions in its templates and its conf."""
    if not (additions := list(_additions(plan))):
        return plan
    added = {role: overlay(*(it.templates.get(role, {}) for it in additions)) for role in ROLES}

    def extended(role: RoleName) -> RolePlan:
        return replace(plan.role(role), template=overlay(plan.role(role).template, added[role]))

    conf = _without_overridden(plan.conf, added)
    for each in additions:
        conf |= each.conf
    return replace(plan, conf=conf, driver=extended("driver"), executor=extended("executor"))


def operator_objects(plan: Plan) -> list[Json]:
    """Return the objects that the operator would create for the plan, besides the driver's own."""
    return [manifest for each in _additions(plan) for manifest in each.objects]


def _additions(plan: Plan) -> Iterator[Addition]:
    for feature in (labels, conf_dir, monitoring, batch_scheduling, ui):
        yield from feature.additions(plan)


def _without_overridden(conf: dict[str, str], added: dict[RoleName, Json]) -> dict[str, str]:
    """Drop the conf keys that Spark would lay over the added settings. Templates hold them too."""
    settings = (it for role in ROLES for it in pod_settings.in_template(added[role], role))
    overridden = {(it.role, it.kind, it.key) for it in settings}
    dropped = {
        it.path[-1]
        for it in pod_settings.in_conf(conf)
        if any((role, it.kind, it.key) in overridden for role in ROLES if it.role in (None, role))
    }
    return {key: value for key, value in conf.items() if key not in dropped}
