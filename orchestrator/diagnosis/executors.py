"""Finds the executors whose pods are done with, and says which of them failed."""

from __future__ import annotations

from orchestrator.diagnosis.history import KILLED_BY_SIGNAL, PodHistory
from orchestrator.diagnosis.pod_view import PodView


def spent_executors(history: PodHistory) -> dict[int, str | None]:
    """Return those executors by id, each with how it failed, if it did."""
    pods = [pod for pod in history.pods.values() if pod.executor_id is not None]
    # Executors exit together when a Spark session stops, and those yet to start are never needed.
    stopped_at = None if any(pod.is_running for pod in pods) else history.executor_finished_at
    return {
        pod.executor_id: _failure(pod, history)
        for pod in pods
        if pod.executor_id is not None
        and (pod.has_ended or (stopped_at and history.stage_since(pod) <= stopped_at))
    }


def _failure(pod: PodView, history: PodHistory) -> str | None:
    if pod.ended is None or not pod.has_started:
        return None
    if pod.is_oom_killed:
        return "It was OOMKilled."
    status = pod.ended.exit_code
    was_stopped = pod.deletion_deadline is not None and status in KILLED_BY_SIGNAL
    # Every executor exits with 1 when it loses its driver.
    if not status or was_stopped or (status == 1 and history.driver_departure):
        return None
    return f"It exited with status {status}."
