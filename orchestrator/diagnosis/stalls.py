"""Explains why one pod is stuck now, and whose fault it is if that lasts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.diagnosis.autoscaler_events import ScaleUpStatus
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.pod_causes import explain_missing_object, who
from orchestrator.diagnosis.pod_events import EVENT_LIFETIME, EventKind, PodEvent
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.diagnosis.unscheduled import (
    explain_answer,
    explain_preempting,
    explain_unschedulable,
)
from orchestrator.errors import Reason
from orchestrator.spec.operator_options import KUEUE
from simulator.rules.retries import Blame

SLOW_START = timedelta(minutes=2)  # A large image takes about one to pull.
_SILENT_SCHEDULER = timedelta(seconds=10)

_MISSING = re.compile(r'(secret|configmap)s? "([^"]+)" not found', re.IGNORECASE)
_NO_NETWORK = "failed to setup network"  # As when a subnet has no address left.
_GIVE_A_USER_ID = (
    "`runAsNonRoot` needs a user id that is not 0. Set `podSecurity: restricted`, or `runAsUser`, "
    "which is 185 for the official images."
)


@dataclass(frozen=True)
class Stall:
    reason: Reason
    blame: Blame | None = Blame.JOB  # None for a wait that another system manages.
    scale_up: ScaleUpStatus | None = (
        None  # For a pod with no node, if anything says whether one comes.
    )


def explain_stall(pod: PodView, history: PodHistory, namespace: str, now: datetime) -> Stall | None:
    """Explain why a pod is stuck, or return None if nothing is wrong with it."""
    if pod.gates:
        return Stall(_explain_gates(pod, namespace), None)
    if not (pod.node or pod.has_started) and (stall := _explain_no_node(pod, history, now)):
        return stall
    if history.is_node_lost(pod):
        message = f"The node of {who(pod.role)}, {pod.node}, has stopped answering."
        remedy = "The job carries on if it comes back. Berth tries again if the pod is given up."
        return Stall(Reason("node_lost", message, remedy), Blame.DISRUPTION)
    if pod.has_started:
        return None
    warning = history.start_warning(pod, now)
    if failed_pull := _explain_pull(pod, warning):
        return Stall(failed_pull)
    wait = pod.waiting
    if cause := (wait.message or wait.reason) if wait else warning and warning.message:
        blame = Blame.DISRUPTION if _NO_NETWORK in cause else Blame.JOB
        return Stall(_explain_wait(pod, cause, namespace), blame)
    is_slow = now >= history.stage_since(pod) + _slow_after(pod)
    return Stall(_explain_slow_start(pod, namespace)) if is_slow else None


def next_change(pod: PodView, history: PodHistory, now: datetime) -> Iterator[datetime]:
    """Yield the times at which `explain_stall` may give another answer for the same pod."""
    if not pod.has_started:
        yield history.stage_since(pod) + _slow_after(pod)
        if warning := history.start_warning(pod, now):
            yield warning.at + EVENT_LIFETIME
        yield from (answer.expires_at for answer in history.autoscaler_answers(pod, now))


def _slow_after(pod: PodView) -> timedelta:
    # Fargate's scheduler says nothing for the minute in which it starts a node.
    may_be_absent = pod.node is None and pod.other_scheduler not in (None, "fargate-scheduler")
    return _SILENT_SCHEDULER if may_be_absent else SLOW_START


def _explain_no_node(pod: PodView, history: PodHistory, now: datetime) -> Stall | None:
    if pod.queued_by:
        return Stall(_explain_queue(pod, pod.queued_by, pod.unschedulable or ""), None)
    if pod.unschedulable is None and (event := history.queueing(pod)):
        return Stall(_explain_queue(pod, "YuniKorn", event.message), None)
    if pod.nominated_node and pod.unschedulable is not None:
        return Stall(explain_preempting(pod), Blame.NO_ROOM, ScaleUpStatus.COMING)
    blame = Blame.JOB if pod.role == "driver" else Blame.NO_ROOM
    if answers := history.autoscaler_answers(pod, now):
        scale_up = answers[0].scale_up
        is_up_to_the_cloud = scale_up in (ScaleUpStatus.COMING, ScaleUpStatus.NO_CAPACITY)
        reason = explain_answer(pod, answers[0])
        return Stall(reason, Blame.NO_ROOM if is_up_to_the_cloud else blame, scale_up)
    return None if pod.unschedulable is None else Stall(explain_unschedulable(pod), blame)


def _explain_gates(pod: PodView, namespace: str) -> Reason:
    subject, gates = who(pod.role).capitalize(), ", ".join(pod.gates)
    if any(gate.startswith(KUEUE) for gate in pod.gates):
        message = f"{subject} waits for Kueue to admit it, behind the scheduling gate {gates}."
        remedy = f"Wait, or see why with `kubectl -n {namespace} describe workloads`."
    else:
        message = f"{subject} waits for the controller that set the scheduling gate {gates}."
        remedy = "Wait for that controller to lift the gate, or cancel the job."
    return Reason("scheduling_gated", message, remedy)


def _explain_queue(pod: PodView, scheduler: str, cause: str) -> Reason:
    message = f"{who(pod.role).capitalize()} waits in {scheduler}'s queue: {cause.rstrip('.')}."
    remedy = "Wait, or see whether the job is larger than that queue's quota."
    return Reason("batch_queued", message, remedy)


def _explain_pull(pod: PodView, warning: PodEvent | None) -> Reason | None:
    wait = pod.waiting
    if wait and not pod.is_pull_failing:
        return None
    # The pod's status alternates between the error and a backoff. The event's text is steady.
    if warning and warning.kind is EventKind.PULL_FAILED:
        cause = warning.message
    elif wait:
        cause = f"{wait.image}: {wait.message or wait.reason}"
    else:
        return None
    message = f"An image cannot be pulled for {who(pod.role)}. {cause}"
    return Reason("image_pull", message, "Check `image`, and `imagePullSecrets` if it's private.")


def _explain_wait(pod: PodView, cause: str, namespace: str) -> Reason:
    summary = f"{who(pod.role).capitalize()} cannot start"
    message = f"{summary}: {cause}"
    if missing := _MISSING.search(cause):
        return explain_missing_object(missing[1], missing[2], namespace, message)
    if "couldn't find key" in cause:
        code = "missing_secret" if " in Secret " in cause else "missing_config_map"
        return Reason(code, message, "Add that key, or correct it in the job.")
    remedy = _GIVE_A_USER_ID if "has runAsNonRoot and image" in cause else _describe(pod, namespace)
    return Reason("pod_cannot_start", f"{summary}.", remedy, message)


def _explain_slow_start(pod: PodView, namespace: str) -> Reason:
    if pod.node is None and pod.other_scheduler:
        stage = f"the scheduler `{pod.other_scheduler}` has not taken it up, and may not be running"
    elif pod.node is None:
        stage = "no scheduler has taken it up"
    elif pod.running_init_container:
        stage = f"its init container `{pod.running_init_container}` is still running"
    else:
        stage = f"{pod.node} is still pulling its image or setting it up"
    message = f"{who(pod.role).capitalize()} is slow to start: {stage}."
    return Reason("slow_start", message, _describe(pod, namespace))


def _describe(pod: PodView, namespace: str) -> str:
    return f"See `kubectl -n {namespace} describe pod {pod.name}`."
