"""Turns the API server's refusal of a dry run into a verdict and a reason."""

from dataclasses import dataclass, replace

from orchestrator.check.edits import Edit, format_edits
from orchestrator.check.placed_job import PlacedJob
from orchestrator.diagnosis import refusals
from orchestrator.errors import Reason
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from simulator import Verdict

_SIMULATED = (
    refusals.QuotaExceeded,
    refusals.QuotaNeedsResource,
    refusals.LimitRangeViolated,
    refusals.MissingPriorityClass,
)


@dataclass(frozen=True)
class DryRunFailure:
    """What the refusal of one role's pod means for the job."""

    verdict: Verdict
    reason: Reason
    is_simulated: bool  # The simulator finds it too, if the snapshot has that kind of object.


def explain_dry_run(placed: PlacedJob, role: RoleName, message: str) -> DryRunFailure | None:
    """Explain why a role's pod was refused, or return None if the pod itself was not judged."""
    refusal = refusals.parse_refusal(message)
    reason = refusal.reason(f"The API server refuses the {role}: {message}")
    verdict = Verdict.NEVER
    match refusal:
        # Whoever checks may lack the right to create pods, which the launcher will have.
        case refusals.NotEvaluated() | refusals.RbacDenied(verb="create", resource="pods"):
            return None
        case refusals.QuotaExceeded(fits_when_empty=True) | refusals.QuotaStatusUnknown():
            verdict = Verdict.WAIT
        case refusals.PodSecurityViolated(level):
            reason = replace(reason, remedy=_pod_security_remedy(placed, role, level))
    return DryRunFailure(verdict, reason, isinstance(refusal, _SIMULATED))


def _pod_security_remedy(placed: PlacedJob, role: RoleName, level: str) -> str:
    """Give the settings that `restricted` requires. `baseline` only forbids, so it has none."""
    others = "Remove anything else that the message names, or use another namespace."
    if level != "restricted":
        return others.replace("anything else that", "what")
    spec = (role, "podTemplate", "spec")
    pod = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    container = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    edits = [Edit("job", (*spec, "securityContext", key), value) for key, value in pod.items()]
    if placed.job.written_as == "SparkApplication":
        edits.append(Edit("job", (role, "securityContext"), container))
    else:
        own = placed.job.role(role).pod_template.get("spec", {}).get("containers", [])
        spark: Json = next(
            (each for each in own if each["name"] in SPARK_CONTAINERS), {"name": "spark"}
        )
        secured = spark | {"securityContext": spark.get("securityContext", {}) | container}
        sidecars = [each for each in own if each is not spark]
        edits.append(Edit("job", (*spec, "containers"), [secured, *sidecars]))
    return f"{format_edits(edits, placed.job)}\n{others}"
