"""Gives a pod what `podSecurity: restricted` stands for."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.plan.layers import Layer, last
from orchestrator.plan.official_image import SPARK_ID
from orchestrator.plan.templates import all_containers
from orchestrator.spec.fields import Json


def restricting_source(layers: Sequence[Layer]) -> str | None:
    """Return the setting that asks for `restricted`, unless a later layer takes that back."""
    layer: Layer | None = last(each for each in layers if each.settings.pod_security)
    is_restricted = layer and layer.settings.pod_security == "restricted"
    return f"{layer.source}.podSecurity" if layer and is_restricted else None


def restricted_template(template: Json) -> Json:
    """Return what the template lacks for `restricted`. It changes no value that is set."""
    own = template["spec"].get("securityContext", {})
    # The official images give their user by name, and the kubelet can't tell that it isn't root.
    wanted = {
        "runAsNonRoot": own.get("runAsUser") != 0,
        "runAsUser": SPARK_ID,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    spec: Json = {"securityContext": _lacking(own, wanted)}
    for container in all_containers(template):
        field = "containers" if container in template["spec"]["containers"] else "initContainers"
        context = _for_container(container.get("securityContext", {}))
        spec.setdefault(field, []).append({"name": container["name"], "securityContext": context})
    return {"spec": spec}


def _for_container(own: Json) -> Json:
    capabilities = own.get("capabilities", {})
    wanted: Json = {"runAsNonRoot": False} if own.get("runAsUser") == 0 else {}
    # The API server refuses a container that has these rights and may not escalate.
    if not (own.get("privileged") or "CAP_SYS_ADMIN" in capabilities.get("add", ())):
        wanted["allowPrivilegeEscalation"] = False
    dropped = {} if "ALL" in capabilities.get("drop", ()) else {"capabilities": {"drop": ["ALL"]}}
    return _lacking(own, wanted) | dropped


def _lacking(own: Json, wanted: Json) -> Json:
    return {field: value for field, value in wanted.items() if field not in own}
