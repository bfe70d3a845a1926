"""Makes sense of the API server's refusal of a dry run."""

import re
from dataclasses import dataclass

from orchestrator.check.changes import Change, instructions
from orchestrator.check.trial import Trial
from orchestrator.errors import Reason
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from simulator import Verdict
from simulator.quantity import parse_quantity

# These say that the question could not be put, and nothing of the pod.
_NO_ANSWER = re.compile(
    r'failed calling webhook|does not support dry run|cannot create resource "pods"|already exists'
)
_MISSING = re.compile(
    r'serviceaccount "(?P<serviceaccount>[^"]+)" not found'
    r'|namespaces "(?P<namespace>[^"]+)" not found'
    r"|no PriorityClass with name (?P<priorityclass>\S+) was found"
    r'|RuntimeClass "(?P<runtimeclass>[^"]+)" not found'
)
_OVER_QUOTA = re.compile(r"exceeded quota: .*?, requested: (\S+), used: \S+, limited: (\S+)")
_QUOTA_OR_RANGE = re.compile(
    r"failed quota|usage per (Container|Pod)|limit to request ratio|less than or equal to \S+ limit"
)


@dataclass(frozen=True)
class Refused:
    verdict: Verdict
    reason: Reason
    is_simulated: bool = False  # The simulator finds these too, if it can see the policy.


def read_refusal(trial: Trial, role: RoleName, message: str) -> Refused | None:
    """Return None if the message is no answer about the pod."""
    if _NO_ANSWER.search(message):
        return None
    said = f"The API server refuses the {role}: {message}"
    if match := _MISSING.search(message):
        kind = str(match.lastgroup)
        code, remedy = _missing(kind, match[kind], trial.plan.namespace)
        return Refused(Verdict.NEVER, Reason(code, said, remedy))
    if match := re.search(r'violates PodSecurity "(\w+)', message):
        return Refused(Verdict.NEVER, Reason("pod_security", said, _secure(trial, role, match[1])))
    if "status unknown for quota" in message:
        return Refused(Verdict.WAIT, Reason("quota_exceeded", said, "Wait for it to be counted."))
    if match := _OVER_QUOTA.search(message):
        wanted, hard = (dict(re.findall(r"([^=,]+)=([^,]+)", part)) for part in match.groups())
        fits = all(parse_quantity(wanted[name]) <= parse_quantity(hard[name]) for name in wanted)
        remedy = "Wait for other pods to end, or" if fits else f"Make the {role} smaller, or"
        reason = Reason("quota_exceeded", said, f"{remedy} have the quota raised.")
        return Refused(Verdict.WAIT if fits else Verdict.NEVER, reason, is_simulated=True)
    remedy = f"Change what the message names. `berth render --pods` shows the {role}'s pod."
    code = "webhook_denied" if "denied" in message else "pod_refused"
    is_simulated = _QUOTA_OR_RANGE.search(message) is not None
    return Refused(Verdict.NEVER, Reason(code, said, remedy), is_simulated)


def _missing(kind: str, name: str, namespace: str) -> tuple[str, str]:
    if kind == "serviceaccount":
        return "missing_service_account", (
            f"Set `serviceAccount` to an account that exists in {namespace}, or create this one "
            f"with `kubectl create serviceaccount {name} -n {namespace}` and let it manage pods."
        )
    if kind == "namespace":
        return (
            "missing_namespace",
            f"Correct `namespace`, or run `kubectl create namespace {name}`.",
        )
    stem = kind.removesuffix("class")
    return f"missing_{stem}_class", f"Set `{stem}ClassName` to one from `kubectl get {kind}`."


def _secure(trial: Trial, role: RoleName, level: str) -> str:
    others = "Remove anything else that the message names, or use another namespace."
    if level != "restricted":
        return others.replace("anything else that", "what")
    spec = (role, "podTemplate", "spec")
    pod = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    container = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    changes = [Change("job", (*spec, "securityContext", key), value) for key, value in pod.items()]
    if trial.job.written_as == "SparkApplication":
        changes.append(Change("job", (role, "securityContext"), container))
    else:
        own = trial.job.role(role).pod_template.get("spec", {}).get("containers", [])
        spark: Json = next(
            (each for each in own if each["name"] in SPARK_CONTAINERS), {"name": "spark"}
        )
        secured = spark | {"securityContext": spark.get("securityContext", {}) | container}
        sidecars = [each for each in own if each is not spark]
        changes.append(Change("job", (*spec, "containers"), [secured, *sidecars]))
    return f"{instructions(changes, trial.job)}\n{others}"
