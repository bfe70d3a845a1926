"""Explains the API server's refusal, whoever asked: Berth, Spark or the operator."""

from __future__ import annotations

import re

from orchestrator.errors import Reason

_RBAC = re.compile(
    r'User "([^"]+)" cannot (\w+) resource "([^"]+)"(?:.*? in the namespace "([^"]+)")?'
)
_ACCOUNT = re.compile(r"error looking up service account ([\w.-]+)/([\w.-]+)")
_NAMESPACE = re.compile(r'namespaces "([^"]+)" not found')
# Spark 3.5 puts a guess of its own before the API server's words, and 4 puts a dump after them.
_QUOTED = re.compile(
    r'((?:[\w.]+ (?:"[^"]*" )?is (?:forbidden|invalid)|namespaces "[^"]*" not found'
    r"|admission webhook).*?)(?:\.? Received status|$)",
    re.MULTILINE,
)


def find_refusal(text: str) -> str | None:
    """Return the API server's words, if the text holds an error of Spark's Kubernetes client."""
    _, found, rest = text.partition("Failure executing: ")
    match = _QUOTED.search(rest) if found else None
    return match[1] if match else None


def explain_refusal(subject: str, answer: str) -> Reason:
    """`subject` is what was refused, as in "the driver"."""
    answer = answer.replace('\\"', '"').strip().rstrip(".")[:1500]
    message = f"Kubernetes refused {subject}: {answer}."
    if match := _ACCOUNT.search(answer):
        namespace, account = match.groups()
        remedy = (
            "Set `serviceAccount` to one that exists, or run "
            f"`kubectl -n {namespace} create serviceaccount {account}` and "
            f"`{grant_command(namespace, account)}`."
        )
        return Reason("missing_service_account", message, remedy)
    if match := _RBAC.search(answer):
        return Reason("rbac_denied", message, _rbac_remedy(*match.groups()))
    if match := _NAMESPACE.search(answer):
        remedy = f"Correct `namespace`, or run `kubectl create namespace {match[1]}`."
        return Reason("missing_namespace", message, remedy)
    if "failed quota" in answer:
        remedy = "The quota wants every pod to state this. For `limits.cpu`, set `coreLimit`."
        return Reason("quota_exceeded", message, remedy)
    if "exceeded quota" in answer:
        remedy = "Ask for fewer or smaller pods, wait for others to end, or raise the quota."
        return Reason("quota_exceeded", message, remedy)
    if "violates PodSecurity" in answer:
        remedy = "Set the fields that it names in the `securityContext`s of `podTemplate`."
        return Reason("pod_security", message, remedy)
    return Reason("kubernetes_refused", message, "Change what the answer names, and submit again.")


def grant_command(namespace: str, account: str) -> str:
    return (
        f"kubectl -n {namespace} create rolebinding {account}-edit --clusterrole edit "
        f"--serviceaccount {namespace}:{account}"
    )


def _rbac_remedy(user: str, verb: str, resource: str, namespace: str | None) -> str:
    where = f" in {namespace}" if namespace else ""
    remedy = f"Give {user} the RBAC right to {verb} {resource}{where}."
    if user.startswith("system:serviceaccount:") and resource != "sparkapplications":
        command = grant_command(*user.split(":")[2:4])
        remedy += f" For a driver, set `serviceAccount` to one that has it, or run `{command}`."
    return remedy
