"""Explains how one pod ended, or why it could not start."""

from __future__ import annotations

from orchestrator.diagnosis.pod_view import NODE_RESTARTED, ContainerState, Disruption, PodView
from orchestrator.errors import Reason
from orchestrator.plan.eviction import DO_NOT_DISRUPT, SAFE_TO_EVICT
from orchestrator.plan.staging import INIT_CONTAINER
from simulator.rules.retries import Blame

DELETED = Reason(
    "pod_deleted",
    "The driver's pod was deleted.",
    "Use `berth cancel` to stop a job. The cluster's audit log shows who deleted it.",
)

_NODE_LOST_REASONS = (
    *("DeletionByPodGC", "DeletionByTaintManager", "TaintManagerEviction", "NodeLost"),
    *("Terminated", "Shutdown", "NodeShutdown", NODE_RESTARTED),
)


def explain_disruption(role: str, node: str | None, cause: Disruption) -> tuple[Reason, Blame]:
    """Explain a pod that the cluster took away before it could end by itself."""
    subject, detail = who(role).capitalize(), f"{cause.reason}: {cause.message}".rstrip(": ")
    if cause.reason == "DeadlineExceeded":
        message = f"{subject} ran past its `activeDeadlineSeconds`."
        return Reason("timeout", message, "Raise it in `podTemplate`."), Blame.JOB
    if cause.reason in _NODE_LOST_REASONS or "node shutdown" in detail:
        message = f"{subject}'s node{f', {node},' if node else ''} was lost. {detail}"
        remedy = "Keep drivers off spot nodes with `defaults.nonInterruptible`, or check the node."
        return Reason("node_lost", message, remedy), Blame.DISRUPTION
    by, remedy = _evictor(cause)
    message = f"{subject} was evicted{f' from {node}' if node else ''}{by}. {detail}"
    if cause.is_own_fault:
        remedy = "It filled its own disk: raise its `ephemeral-storage`, or the volume's limit."
        return Reason("evicted", message, remedy), Blame.JOB
    return Reason("evicted", message, remedy), Blame.DISRUPTION


def _evictor(cause: Disruption) -> tuple[str, str]:
    """Return the words that name the autoscaler that evicted a pod, if one did, and the remedy."""
    is_karpenters = cause.reason == "Evicted" and cause.message.startswith("Evicted pod")
    if cause.reason == "Disrupted":
        remedy = "Raise the NodePool's `expireAfter` or `terminationGracePeriod` for long jobs."
        return " by Karpenter", remedy
    if is_karpenters and "Forceful" in cause.message:
        return " by Karpenter", (
            "Its node was interrupted, expired or deleted. Keep long jobs off spot nodes, or raise "
            "the NodePool's `expireAfter`."
        )
    if is_karpenters:
        return " by Karpenter", f'Leave the annotation `{DO_NOT_DISRUPT}` at "true".'
    if cause.reason == "ScaleDown":
        return " by cluster-autoscaler", f'Give the pod the annotation `{SAFE_TO_EVICT}: "false"`.'
    return "", "A higher `priorityClassName`, or a PodDisruptionBudget, makes this rarer."


def explain_oom_kill(pod: PodView) -> Reason:
    limit = f" of {pod.memory}" if pod.memory else ""
    return Reason(
        "out_of_memory",
        f"{who(pod.role).capitalize()} was OOMKilled: it passed its pod's memory limit{limit}.",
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


def explain_missing_object(kind: str, name: str, namespace: str, message: str) -> Reason:
    """Return the reason for a pod whose Secret or ConfigMap does not exist."""
    kind = kind.lower()
    remedy = f"Create the {kind} `{name}` in the namespace {namespace}, or correct its name."
    return Reason("missing_secret" if kind == "secret" else "missing_config_map", message, remedy)


def who(role: str) -> str:
    return "the driver" if role == "driver" else "an executor"
