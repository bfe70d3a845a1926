"""The one reader of the messages with which the API server refuses a request.

`parse_refusal` turns a message into an `ApiRefusal`, which has the reason code and the remedy. A
refusal therefore gets the same code whoever met it: a dry run, Berth's own request, the operator or
Spark's driver. `from_simulator` gives the same types for the refusals that the simulator predicts.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

from orchestrator.errors import Reason
from simulator import OutOfRange, OverQuota, Refusal, Unspecified
from simulator.apiserver.priorities import UnknownPriorityClass
from simulator.quantity import parse_quantity

_MAX_MESSAGE_LENGTH = 1500


class ApiRefusal:
    """Why the API server refused. This base class stands for a cause that Berth does not know."""

    code = "kubernetes_refused"

    @property
    def remedy(self) -> str:
        return "Change what the message names, and submit again."

    def reason(self, message: str, private_message: str | None = None) -> Reason:
        return Reason(self.code, message, self.remedy, private_message)


class PodRefused(ApiRefusal):
    """A pod is invalid or forbidden, for a cause that has no class of its own."""

    code = "pod_refused"
    remedy = "Change what the message names. `berth render --pods` shows the job's pods."


@dataclass(frozen=True)
class MissingNamespace(ApiRefusal):
    code = "missing_namespace"
    name: str

    @property
    def remedy(self) -> str:
        return f"Correct `namespace`, or run `kubectl create namespace {self.name}`."


@dataclass(frozen=True)
class MissingServiceAccount(ApiRefusal):
    code = "missing_service_account"
    namespace: str
    name: str

    @property
    def remedy(self) -> str:
        return (
            "Set `serviceAccount` to one that exists, or run "
            f"`kubectl -n {self.namespace} create serviceaccount {self.name}` and "
            f"`{grant_command(self.namespace, self.name)}`."
        )


class MissingPriorityClass(ApiRefusal):
    code = "missing_priority_class"
    remedy = "Set `priorityClassName` to one from `kubectl get priorityclass`."


class MissingRuntimeClass(ApiRefusal):
    code = "missing_runtime_class"
    remedy = "Set `runtimeClassName` to one from `kubectl get runtimeclass`."


@dataclass(frozen=True)
class RbacDenied(ApiRefusal):
    code = "rbac_denied"
    user: str
    verb: str
    resource: str
    namespace: str | None

    @property
    def remedy(self) -> str:
        where = f" in {self.namespace}" if self.namespace else ""
        remedy = f"Give {self.user} the RBAC right to {self.verb} {self.resource}{where}."
        if self.user.startswith("system:serviceaccount:") and self.resource != "sparkapplications":
            command = grant_command(*self.user.split(":")[2:4])
            remedy += f" For a driver, set `serviceAccount` to one that has it, or run `{command}`."
        return remedy


@dataclass(frozen=True)
class QuotaExceeded(ApiRefusal):
    code = "quota_exceeded"
    fits_when_empty: bool  # The request would pass if nothing else used the quota.

    @property
    def remedy(self) -> str:
        if self.fits_when_empty:
            return "Wait for other pods to end, raise the quota, or ask for fewer or smaller pods."
        return "This one request is larger than the whole quota: raise the quota, or ask for less."


class QuotaStatusUnknown(ApiRefusal):
    """A quota is so new that its controller has not yet counted what is in use."""

    code = "quota_exceeded"
    remedy = "Wait for Kubernetes to count the quota's usage, which takes a few seconds."


class QuotaNeedsResource(ApiRefusal):
    """A quota tracks a request or a limit that one of the pod's containers does not state."""

    code = "quota_needs_resource"
    remedy = "The quota wants every container to state this. For `limits.cpu`, set `coreLimit`."


class LimitRangeViolated(ApiRefusal):
    code = "limit_range"
    remedy = (
        "Change the request or the limit that it names. `kubectl describe limitrange` shows the "
        "bounds, and the default limits: set `coreLimit` to replace a default cpu limit."
    )


@dataclass(frozen=True)
class PodSecurityViolated(ApiRefusal):
    code = "pod_security"
    remedy = (
        "For the `restricted` level, set `podSecurity: restricted` in the job or in the config's "
        "`defaults`, or `berth.podSecurity` in the conf of a spark-submit line or a batch. Remove "
        "anything else that the message names, or use another namespace."
    )
    level: Literal["baseline", "restricted"]


class WebhookDenied(ApiRefusal):
    """An admission webhook or a ValidatingAdmissionPolicy denied the request."""

    code = "webhook_denied"
    remedy = PodRefused.remedy


class ObjectTooLarge(ApiRefusal):
    """An object is over the limit of etcd, of a request, or of a ConfigMap's or Secret's data."""

    code = "object_too_large"
    remedy = (
        "Kubernetes stores about 1.5 MiB of a pod or a SparkApplication, and 1 MiB of a ConfigMap "
        "or a Secret. Move large values out of `conf`, `env`, `args` and `podTemplate`, in the job "
        "or the config's defaults, into files that the job reads. For the Secret, which carries "
        "the job's code, ship less of it."
    )


@dataclass(frozen=True)
class UnknownFields(ApiRefusal):
    """The object has fields that its kind's schema lacks, as when a CRD is old."""

    paths: frozenset[str]  # Such as `spec.driver.template`.


class UnknownResource(ApiRefusal):
    """The API server does not serve this kind of object: its CRD is not installed."""


class NotEvaluated(ApiRefusal):
    """Admission gave no judgement: a webhook is down or takes no dry run, or the name is taken."""


_NOT_EVALUATED = re.compile(r'failed calling webhook|does not support dry run|" already exists')
_SERVICE_ACCOUNT = re.compile(r"error looking up service account ([\w.-]+)/([\w.-]+)")
_RBAC = re.compile(
    r'User "([^"]+)" cannot (\w+) resource "([^"]+)"(?:.*? in the namespace "([^"]+)")?'
)
_NAMESPACE = re.compile(r'namespaces "([^"]+)" not found')
_QUOTA_FIGURES = re.compile(r"requested: (\S+), used: \S+, limited: (\S+)")
_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"')
# The refusals whose message holds nothing more that Berth uses. The first that matches counts.
_PLAIN_REFUSALS: dict[str, type[ApiRefusal]] = {
    r"no PriorityClass with name \S+ was found": MissingPriorityClass,
    r'RuntimeClass "[^"]+" not found': MissingRuntimeClass,
    r"etcdserver: request is too large|send message larger than max": ObjectTooLarge,
    r"Request entity too large|is invalid: (data|\[\]): Too long": ObjectTooLarge,
    r"status unknown for quota": QuotaStatusUnknown,
    r"failed quota": QuotaNeedsResource,
    r"usage per (Container|Pod|PersistentVolumeClaim)|limit to request ratio": LimitRangeViolated,
    # A LimitRange's default limit is applied even if it is below the request.
    r"less than or equal to \S+ limit": LimitRangeViolated,
    r"denied (the )?request": WebhookDenied,
    r'\b(pods|Pod) ("[^"]*" )?(is forbidden|is invalid|in version)': PodRefused,
}
# Spark 3.5 puts a guess of its own before the API server's words, and 4 puts a dump after them.
_QUOTED_BY_SPARK = re.compile(
    r'((?:[\w.]+ (?:"[^"]*" )?is (?:forbidden|invalid)|namespaces "[^"]*" not found'
    r"|admission webhook|etcdserver: request is too|trying to send message|Request entity too"
    r").*?)(?:\.? Received status|$)",
    re.MULTILINE,
)


def parse_refusal(message: str, http_status: int | None = None) -> ApiRefusal:
    """Read the API server's message. Only the HTTP status can show an `UnknownResource`."""
    message = _tidy(message)
    if _NOT_EVALUATED.search(message):
        return NotEvaluated()
    if match := _SERVICE_ACCOUNT.search(message):
        return MissingServiceAccount(*match.groups())
    if match := _RBAC.search(message):
        return RbacDenied(*match.groups())
    if match := _NAMESPACE.search(message):
        return MissingNamespace(match[1])
    if http_status == HTTPStatus.NOT_FOUND:
        return UnknownResource()
    # The operator's webhook can judge a quota for itself, before there is a pod.
    if "exceeded quota" in message or "failed to validate resource quota" in message:
        return QuotaExceeded(_fits_empty_quota(message))
    if "violates PodSecurity" in message:
        is_restricted = 'PodSecurity "restricted' in message
        return PodSecurityViolated("restricted" if is_restricted else "baseline")
    for pattern, kind in _PLAIN_REFUSALS.items():
        if re.search(pattern, message):
            return kind()
    if paths := _UNKNOWN_FIELD.findall(message):
        return UnknownFields(frozenset(paths))
    return ApiRefusal()


def from_simulator(refusal: Refusal) -> ApiRefusal:
    """Return what the API server would say to a pod that the simulator refuses."""
    match refusal:
        case OverQuota():
            return QuotaExceeded(fits_when_empty=refusal.wanted <= refusal.hard)
        case Unspecified():
            return QuotaNeedsResource()
        case OutOfRange():
            return LimitRangeViolated()
        case UnknownPriorityClass():
            return MissingPriorityClass()


def explain_refusal(subject: str, answer: str) -> Reason:
    """Turn the API server's answer into a job's reason. `subject` is such as "the driver".

    The answer is private, since it may echo any value of the object.
    """
    summary, shown = f"Kubernetes refused {subject}", _tidy(answer)[:_MAX_MESSAGE_LENGTH]
    return parse_refusal(answer).reason(f"{summary}.", f"{summary}: {shown}.")


def find_refusal(text: str) -> str | None:
    """Return the API server's message, if the text holds an error of Spark's Kubernetes client."""
    _, found, rest = text.partition("Failure executing: ")
    match = _QUOTED_BY_SPARK.search(rest) if found else None
    return match[1] if match else None


def grant_command(namespace: str, account: str) -> str:
    """Return the kubectl command that lets a service account run a driver."""
    return (
        f"kubectl -n {namespace} create rolebinding {account}-edit --clusterrole edit "
        f"--serviceaccount {namespace}:{account}"
    )


def _tidy(message: str) -> str:
    """Undo the escaping of quotes, and drop the full stop, that a message gains when relayed."""
    return message.replace('\\"', '"').strip().rstrip(".")


def _fits_empty_quota(message: str) -> bool:
    """Compare what was requested with the quota's limits. Without figures, assume that it fits."""
    if not (match := _QUOTA_FIGURES.search(message)):
        return True
    try:
        wanted, hard = (dict(it.split("=") for it in part.split(",")) for part in match.groups())
        return all(parse_quantity(wanted[name]) <= parse_quantity(hard[name]) for name in wanted)
    except (KeyError, ValueError):  # A line of a driver's log may have been cut short.
        return True
