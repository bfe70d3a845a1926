"""Decides which changes of a job are notified. The store applies this as it saves each event.

What a job has been notified of is kept in its record, so that no restart repeats a stall.
"""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.diagnosis.memory import LOST_THREAD
from orchestrator.diagnosis.unscheduled import UNSCHEDULABLE
from orchestrator.records import JobRecord, StallHistory
from orchestrator.spec.notify import Kind
from orchestrator.status import Event, State

# A cause that comes back sooner is the same stall. Reasons vanish for a moment after a restart,
# and a launch that an edited config refuses is tried again up to five minutes apart.
RECOVERY_TIME = timedelta(minutes=10)
# kube-scheduler reports a pod at once, and an autoscaler takes up to 10 s to promise it a node.
SCHEDULING_TIME = timedelta(seconds=15)
_CAUSES_KEPT = 20

_KIND_BY_STATE = {State.FAILED: Kind.FAILED, State.SUCCEEDED: Kind.SUCCEEDED}
_ROOM_IS_COMING = frozenset({"node_provisioning", "preempting"})
_TURNS = frozenset({"queue_limit", "scheduling_gated", "batch_queued", "suspended"})
_NO_STALL = _ROOM_IS_COMING | _TURNS | {"log_unavailable"}
_OUTAGES = frozenset({"kubernetes_unavailable", "unavailable", "too_many_open_files"})


def classify(old: JobRecord, new: JobRecord, now: datetime) -> tuple[JobRecord, Kind | None]:
    """Return the job with its stall's history up to date, and the kind of its event, if any."""
    if new.state.is_final:
        return new, None if old.state.is_final else _KIND_BY_STATE.get(new.state)
    history, code = new.stall, new.reason and new.reason.code
    if new.state is State.RUNNING and code in _OUTAGES:  # It says nothing of how the job is doing.
        return new, None
    if (cause := _cause_of_stall(new)) is None:
        return _with_history(new, history and _after_stall(history, new, now)), None
    if not history or (history.ended_at and now >= history.ended_at + RECOVERY_TIME):
        history = StallHistory(())
    if cause in history.causes:
        return _with_history(new, replace(history, ended_at=None)), None
    unschedulable_at = now if is_provisional(new, new) else history.unschedulable_at
    causes = (*history.causes, cause)[-_CAUSES_KEPT:]
    return _with_history(new, StallHistory(causes, None, unschedulable_at)), Kind.STALLED


def is_provisional(stall: Event | JobRecord, job: JobRecord) -> bool:
    """Tell whether a stall of this job counts only if it lasts for `SCHEDULING_TIME`."""
    is_unschedulable = stall.state.is_live and stall.reason and stall.reason.code == UNSCHEDULABLE
    return bool(is_unschedulable) and job.attempt.backend != "simulated"  # Its pools grow at once.


def withdraws(later: Event | JobRecord, after: timedelta) -> bool:
    """Tell whether the job's state, so long after a provisional stall, shows that it was none."""
    has_room = later.reason is None or later.reason.code in _ROOM_IS_COMING
    return later.state.is_live and has_room and after <= SCHEDULING_TIME


def _after_stall(history: StallHistory, job: JobRecord, now: datetime) -> StallHistory:
    causes, began = history.causes, history.unschedulable_at
    if began and withdraws(job, now - began):  # Receivers are not told of it, so it is still news.
        causes, began = tuple(it for it in causes if not it.endswith(UNSCHEDULABLE)), None
    return StallHistory(causes, history.ended_at or now, began)


def _cause_of_stall(job: JobRecord) -> str | None:
    """Return what tells the job's stall from its other ones, or None if it is not stalled."""
    if (reason := job.reason) is None or job.cancel_requested:
        return None
    if job.state is State.QUEUED:
        return reason.code if job.is_parked or job.held_by_config else None
    if job.attempt.state.is_final or reason.code in _NO_STALL:
        return None
    if reason.code == LOST_THREAD.code and reason.message != LOST_THREAD.message:
        return None  # Spark is replacing an executor that ran out of memory.
    return f"{job.attempt.number} {job.state} {reason.code}"


def _with_history(job: JobRecord, history: StallHistory | None) -> JobRecord:
    return job if job.stall == history else job.model_copy(update={"stall": history})
