"""Explains why one pod is stuck, or how it ended."""

from __future__ import annotations

import re

from orchestrator.diagnosis.pod_view import ContainerState, PodView
from orchestrator.errors import Reason
from orchestrator.plan.staging import INIT_CONTAINER
from simulator.rules.retries import Blame

UNSCHEDULABLE = "unschedulable"

_IMAGE_PULL_REASONS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NODE_LOST_REASONS = ("DeletionByPodGC", "DeletionByTaintManager", "NodeLost")
_SHUTDOWN_REASONS = ("Terminated", "Shutdown", "NodeShutdown")
_MISSING = re.compile(r'(secret|configmap)s? "([^"]+)" not found', re.IGNORECASE)
# What kube-scheduler appends to its message after the filters' results, which adds nothing.
_AFTER_FILTERS = re.compile(r"(?<=\.) (no new claims to deallocate|preemption: ).*")


def explain_stall(pod: PodView, warning: tuple[str, str] | None, namespace: str) -> Reason | None:
    """Explain why a pod is stuck, or return None if nothing is wrong with it.

    `warning` is the reason and the message of the pod's latest warning event.
    """
    who = _who(pod)
    if pod.unschedulable is not None:
        message = f"No node takes {who}: {_AFTER_FILTERS.sub('', pod.unschedulable)}"
        return Reason(UNSCHEDULABLE, message, "`berth check` names the rule, and what to change.")
    if warning and warning[0] == "NodeNotReady":
        message = f"The node of {who}, {pod.node}, has stopped answering."
        return Reason("node_lost", message, "Berth tries again once Kubernetes gives up the pod.")
    if pod.has_started:
        return None
    wait, failed_pull = pod.waiting, warning[1] if warning and warning[0] == "Failed" else None
    if wait.reason in _IMAGE_PULL_REASONS if wait else failed_pull:
        # The pod's status alternates between the error and a backoff. The event's text is steady.
        cause = failed_pull or (f"{wait.image}: {wait.message or wait.reason}" if wait else "")
        message = f"An image cannot be pulled for {who}. {cause}"
        return Reason(
            "image_pull", message, "Check `image`, and `imagePullSecrets` if it's private."
        )
    if not (cause := wait.message or wait.reason if wait else warning[1] if warning else ""):
        return None
    message = f"{who.capitalize()} cannot start: {cause}"
    if missing := _MISSING.search(cause):
        kind, name = missing[1].lower(), missing[2]
        remedy = f"Create the {kind} `{name}` in the namespace {namespace}, or correct its name."
        return Reason(
            "missing_secret" if kind == "secret" else "missing_config_map", message, remedy
        )
    if "couldn't find key" in cause:
        code = "missing_secret" if " in Secret " in cause else "missing_config_map"
        return Reason(code, message, "Add that key, or correct it in the job.")
    remedy = f"See `kubectl -n {namespace} describe pod {pod.name}`."
    return Reason("pod_cannot_start", f"{who.capitalize()} cannot start.", remedy, message)


def explain_loss(pod: PodView) -> tuple[Reason, Blame]:
    """Explain a pod that was taken away before it could end by itself."""
    who, on = _who(pod).capitalize(), f" on {pod.node}" if pod.node else ""
    if pod.disruption is None:
        remedy = "Use `berth cancel` to stop a job. The cluster's audit log shows who deleted it."
        return Reason("pod_deleted", f"{who}'s pod was deleted.", remedy), Blame.JOB
    cause, detail = pod.disruption
    detail = f"{cause}: {detail}".rstrip(": ")
    if cause == "DeadlineExceeded":
        message = f"{who} ran past its `activeDeadlineSeconds`."
        return Reason("timeout", message, "Raise it in `podTemplate`."), Blame.JOB
    if cause in _NODE_LOST_REASONS + _SHUTDOWN_REASONS or "node shutdown" in detail:
        remedy = "Keep drivers off spot nodes with `defaults.nonInterruptible`, or check the node."
        return Reason("node_lost", f"{who}'s node{on} was lost. {detail}", remedy), Blame.DISRUPTION
    message = f"{who} was evicted{on.replace(' on ', ' from ')}. {detail}"
    if re.search("exceeded its local ephemeral|usage exceeds|exceeds the limit", detail):
        remedy = "It filled its own disk: raise its `ephemeral-storage`, or the volume's limit."
        return Reason("evicted", message, remedy), Blame.JOB
    remedy = "A higher `priorityClassName`, or a PodDisruptionBudget, makes this rarer."
    return Reason("evicted", message, remedy), Blame.DISRUPTION


def explain_oom_kill(pod: PodView) -> Reason:
    limit = f" of {pod.memory}" if pod.memory else ""
    return Reason(
        "out_of_memory",
        f"{_who(pod).capitalize()} was OOMKilled: it passed its pod's memory limit{limit}.",
        f"Raise `{pod.role}.memoryOverhead` (spark.{pod.role}.memoryOverhead). It is the room "
        f"beside the heap for Python and native memory; `{pod.role}.memory` is the heap alone.",
    )


def explain_failed_start(pod: PodView, ended: ContainerState) -> Reason | None:
    """Explain a pod that failed before Spark ran, or return None if Spark did run."""
    if ended.container == INIT_CONTAINER:
        summary = "The job's files or packages could not be fetched"
        remedy = (
            "Check `deps`, and that pods can reach the bucket, the bundle store and `pipIndex`."
        )
        return Reason("fetch_failed", f"{summary}.", remedy, f"{summary}:\n{ended.message}")
    if ended.container != pod.container:
        summary = f"The init container `{ended.container}` exited with {ended.exit_code}."
        private = f"{summary} {ended.message}".strip()
        return Reason("init_container_failed", summary, "Mend it in `podTemplate`.", private)
    if ended.reason in ("StartError", "ContainerCannotRun"):
        summary = f"The image {ended.image} cannot start Spark"
        remedy = "Use a Spark image, with its own entrypoint."
        return Reason("pod_cannot_start", f"{summary}.", remedy, f"{summary}: {ended.message}")
    return None


def _who(pod: PodView) -> str:
    return "the driver" if pod.role == "driver" else "an executor"
