"""Turns the API server's refusal of a dry run into a verdict and a reason."""

from dataclasses import dataclass, replace

from orchestrator.check.edits import Edit, format_edits
from orchestrator.check.placed_job import PlacedJob
from orchestrator.diagnosis import refusals
from orchestrator.errors import Reason
from orchestrator.plan.pod_security import restricted_template
from orchestrator.plan.templates import all_containers
from orchestrator.spec.fields import RoleName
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
    lacking = restricted_template(placed.plan.role(role).template)["spec"]
    pod, containers = lacking["securityContext"], all_containers({"spec": lacking})
    if level != "restricted" or not (pod or any(it["securityContext"] for it in containers)):
        return "Remove what the message names, or use another namespace."
    others = "Remove anything else that the message names, or use another namespace."
    if placed.job.written_as == "Job":
        setting = Edit("job", ("podSecurity",), "restricted")
        return f"{format_edits([setting], placed.job)}\n{others}"
    in_pod = (role, "podTemplate", "spec", "securityContext")
    edits = [Edit("job", (*in_pod, key), value) for key, value in pod.items()]
    for key, value in containers[0]["securityContext"].items():
        edits.append(Edit("job", (role, "securityContext", key), value))
    instead = "Or set `podSecurity: restricted` in the config's `defaults`, which covers sidecars."
    return "\n".join(filter(None, [format_edits(edits, placed.job), instead, others]))
