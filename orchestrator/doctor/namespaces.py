"""Checks that a job namespace exists, and that its Pod Security level admits Berth's pods."""

from __future__ import annotations

from orchestrator.clusters.dry_run import dry_run_pod
from orchestrator.diagnosis.refusals import MissingNamespace, PodSecurityViolated, parse_refusal
from orchestrator.doctor.results import CheckResult
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan, predict_pod
from orchestrator.spec.fields import ROLES, Json

_LEVEL_LABEL = "pod-security.kubernetes.io/enforce"


async def find_namespace_fault(kube: Kube, plan: Plan) -> CheckResult | None:
    """Return why the plan's namespace would refuse its pods, if Berth can see that it would."""
    name, check = plan.namespace, f"the namespace {plan.namespace}"
    for role in ROLES:
        match await _find_refusal(kube, predict_pod(plan, role)):
            case MissingNamespace() as refusal:
                return CheckResult(check, "failed", "It does not exist.", refusal.remedy)
            case PodSecurityViolated(level):
                message = (
                    f"Its Pod Security level, `{level}`, refuses the {role} that the config gives."
                )
                fix = "Remove host access and privileges from `defaults`"
                if level == "restricted":
                    fix = "Add `podSecurity: restricted` to `defaults`"
                remedy = f"{fix}, or use a namespace other than {name}."
                return CheckResult(check, "failed", message, remedy)
    return None


async def _find_refusal(kube: Kube, pod: Json) -> MissingNamespace | PodSecurityViolated | None:
    """Dry-run the pod. If that shows nothing, as without the right, go by the namespace's label."""
    if not isinstance(answer := await dry_run_pod(kube, pod), str):
        return None
    if isinstance(refusal := parse_refusal(answer), MissingNamespace | PodSecurityViolated):
        return refusal
    name = pod["metadata"]["namespace"]
    try:
        found = await kube.call("GET", "/api/v1/namespaces", fieldSelector=f"metadata.name={name}")
    except KubeError:
        return None
    if not found["items"]:
        return MissingNamespace(name)
    level = found["items"][0]["metadata"].get("labels", {}).get(_LEVEL_LABEL)
    is_refused = level == "restricted" and not _has_restricted_settings(pod["spec"])
    return PodSecurityViolated("restricted") if is_refused else None


def _has_restricted_settings(spec: Json) -> bool:
    """Whether every container has the four settings that `restricted` requires."""
    containers = (*spec["containers"], *spec.get("initContainers", ()))
    shared = spec.get("securityContext", {})
    return all(
        context.get("runAsNonRoot")
        and context.get("seccompProfile", {}).get("type") in ("RuntimeDefault", "Localhost")
        and context.get("allowPrivilegeEscalation") is False
        and "ALL" in context.get("capabilities", {}).get("drop", ())
        for context in (shared | each.get("securityContext", {}) for each in containers)
    )
