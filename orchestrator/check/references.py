"""Finds the Secrets and ConfigMaps without which a plan's pods cannot start."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from orchestrator.diagnosis.pod_causes import explain_missing_object
from orchestrator.errors import Reason
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.operator_features import operator_objects
from orchestrator.plan.pods import conf_map_name
from orchestrator.plan.staging import fetch_secret_name
from orchestrator.spec.fields import ROLES, Json

Reference: TypeAlias = tuple[str, str]  # "Secret" or "ConfigMap", and its name.


def needed_by(plan: Plan) -> dict[Reference, str]:
    """Return each object that must exist before the launch, with the roles that need it."""
    own = {("Secret", fetch_secret_name(plan.name)), ("ConfigMap", conf_map_name(plan.name))}
    own |= {(each["kind"], each["metadata"]["name"]) for each in operator_objects(plan)}
    driver, executor = (dict.fromkeys(_required(predict_pod(plan, role)["spec"])) for role in ROLES)
    roles = dict.fromkeys(driver, "the driver") | dict.fromkeys(executor, "the executors")
    roles |= {each: "the driver and the executors" for each in driver if each in executor}
    return {reference: who for reference, who in roles.items() if reference not in own}


def explain_references(
    plan: Plan, exists: Mapping[Reference, bool]
) -> tuple[list[Reason], list[str]]:
    """Return a reason for each missing object, and a note that names those not in `exists`."""
    reasons, unchecked, namespace = [], [], plan.namespace
    for reference, who in needed_by(plan).items():
        kind, name = reference
        if reference not in exists:
            unchecked.append(f"the {kind} {name}")
        elif not exists[reference]:
            message = f"There is no {kind} `{name}` in {namespace}, so {who} cannot start."
            reasons.append(explain_missing_object(kind, name, namespace, message))
    note = f"{', '.join(unchecked)} must exist in {namespace}, which was not checked"
    return reasons, [note] if unchecked else []


def _required(spec: Json) -> Iterator[Reference]:
    # A missing image pull Secret is only skipped, so it is not among these.
    sources: list[Json] = []
    for container in (*spec.get("initContainers", ()), *spec["containers"]):
        sources += container.get("envFrom", ())
        sources += (each.get("valueFrom", {}) for each in container.get("env", ()))
    for volume in spec.get("volumes", ()):
        sources += volume, *volume.get("projected", {}).get("sources", ())
    for source in sources:
        for field in ("secret", "secretRef", "secretKeyRef"):
            yield from _unless_optional("Secret", source.get(field))
        for field in ("configMap", "configMapRef", "configMapKeyRef"):
            yield from _unless_optional("ConfigMap", source.get(field))


def _unless_optional(kind: str, named: Json | None) -> list[Reference]:
    if not named or named.get("optional"):
        return []
    name = named.get("name") or named.get("secretName")
    return [(kind, name)] if name else []
