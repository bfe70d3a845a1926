"""The labels that the operator puts on pods, and the selectors by which a manifest refers to them.

The operator finds a pod's application by its `app-name` label, so there it is the attempt's name.
Without the operator it is the manifest's own, and the label that calls the webhook is left out:
where an operator is still installed, that would refuse a pod that has no application.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features.addition import Addition
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import InvalidValue

APP_NAME = "sparkoperator.k8s.io/app-name"
LAUNCHED_BY_OPERATOR = "sparkoperator.k8s.io/launched-by-spark-operator"
_NAME_LABELS = (APP_NAME, "spark-app-name")


def additions(plan: Plan) -> Iterator[Addition]:
    if plan.via_operator:
        labels = {APP_NAME: plan.name, LAUNCHED_BY_OPERATOR: "true"}
    elif plan.manifest_name:
        labels = {APP_NAME: app_name(plan)}
    else:
        return
    yield Addition({role: {"metadata": {"labels": labels}} for role in ROLES})


def app_name(plan: Plan) -> str:
    """Return the name by which Spark, labels and metrics know the application."""
    if plan.manifest_name and not plan.via_operator:
        with contextlib.suppress(InvalidValue):  # A job's name may be any text.
            return values.label_value(plan.manifest_name)
    return plan.name


def retarget_selectors(
    template: Json, manifest_name: str, plan_name: str, *, via_operator: bool
) -> None:
    """Rewrite, in place, a manifest's pod selectors that rely on labels which differ in Berth."""
    for selector in _label_selectors(template["spec"]):
        if via_operator:
            _select_by_attempts_name(selector, manifest_name, plan_name)
        else:
            _select_by_app_name(selector)


def _select_by_attempts_name(selector: Json, manifest_name: str, plan_name: str) -> None:
    labels = selector.get("matchLabels", {})
    labels |= {key: plan_name for key in _NAME_LABELS if labels.get(key) == manifest_name}
    for rule in selector.get("matchExpressions", ()):
        if rule["key"] in _NAME_LABELS and "values" in rule:
            rule["values"] = [plan_name if it == manifest_name else it for it in rule["values"]]


def _select_by_app_name(selector: Json) -> None:
    """Select "the operator's pods" by the label that Berth's pods share with them."""
    if selector.get("matchLabels", {}).get(LAUNCHED_BY_OPERATOR) == "true":
        del selector["matchLabels"][LAUNCHED_BY_OPERATOR]
        selector.setdefault("matchExpressions", []).append({"key": APP_NAME, "operator": "Exists"})
    for rule in selector.get("matchExpressions", ()):
        if rule["key"] == LAUNCHED_BY_OPERATOR and "true" in rule.get("values", ["true"]):
            is_wanted = rule["operator"] in ("In", "Exists")
            rule.pop("values", None)
            rule |= {"key": APP_NAME, "operator": "Exists" if is_wanted else "DoesNotExist"}


def _label_selectors(spec: Json) -> Iterator[Json]:
    terms = list(spec.get("topologySpreadConstraints", ()))
    for kind in ("podAffinity", "podAntiAffinity"):
        for listed in spec.get("affinity", {}).get(kind, {}).values():
            terms += (term.get("podAffinityTerm", term) for term in listed)
    return (term["labelSelector"] for term in terms if "labelSelector" in term)
