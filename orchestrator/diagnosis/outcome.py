"""Explains an attempt whose driver has ended or was taken away, and says whose fault that is."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.diagnosis import pod_causes
from orchestrator.diagnosis.driver_log import LOST_WORKER, DriverLog
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.memory import explain_shortage, shortage_of_pod
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.errors import Reason
from orchestrator.records import Observation, Pause
from orchestrator.status import State
from simulator.rules.retries import Blame

# What stopped a driver may say so a moment later, in an event or in the pod's next status.
CAUSE_DELAY = timedelta(seconds=3)

_TOO_MANY_EXECUTOR_FAILURES = 11  # Spark's exit status once it stops replacing executors.
_KUBERNETES_ERROR = re.compile(
    "External scheduler cannot be|KubernetesClientException|context stopped"
)
_OUTAGE = re.compile(
    r"[Tt]imeout|timed out|ConnectException|UnknownHostException|NoRouteToHost|Connection reset"
    r"|code=(429|5\d\d)"
)
_LOST_EXECUTORS = re.compile("ExecutorLostFailure|FetchFailed")
# A pod whose Python worker was killed shows that only as it ends, a moment after its driver.
_EXECUTORS_DELAY = timedelta(seconds=5)


def explain_end(
    base: Observation, history: PodHistory, log: DriverLog, now: datetime
) -> Observation:
    """Return the attempt's outcome, or `base` for a moment more while its cause may yet show."""
    driver, departure = history.driver, history.driver_departure
    assert driver
    assert departure
    ended = driver.ended
    own = ended if ended and ended.container == driver.container and driver.has_started else None
    failed = replace(base, state=State.FAILED, exit_code=own.exit_code if own else None)
    if not history.driver_ended_by_itself:
        cause = history.disruption_of(driver, departure.at)
        if (cause is None or cause.is_anonymous) and now < departure.at + CAUSE_DELAY:
            return replace(base, pause=Pause.OUTAGE, recheck_at=departure.at + CAUSE_DELAY)
        if cause:
            reason, blame = pod_causes.explain_disruption("driver", driver.node, cause)
            return replace(failed, reason=reason, blame=blame)
        if departure.pod.deletion_deadline:
            return replace(failed, reason=pod_causes.DELETED)
    if failed.exit_code == 0 or driver.phase == "Succeeded":
        return replace(failed, state=State.SUCCEEDED)
    if driver.is_oom_killed:
        return _out_of_memory(failed, driver)
    if ended and (reason_before_spark := pod_causes.explain_failed_start(driver, ended)):
        return replace(failed, reason=reason_before_spark)
    may_show_kill = not history.out_of_memory and any(it.is_running for it in history.pods.values())
    if may_show_kill and now < (due := departure.at + _EXECUTORS_DELAY) and _lost_a_worker(log):
        return replace(base, pause=Pause.OUTAGE, recheck_at=due)
    return _explain_exit(failed, history, log)


def _lost_a_worker(log: DriverLog) -> bool:
    return LOST_WORKER in log.final_error()


def _out_of_memory(failed: Observation, pod: PodView) -> Observation:
    reason, shortage = explain_shortage(pod), shortage_of_pod(pod)
    return replace(failed, reason=reason, out_of_memory=shortage, failed_executor=pod.executor_id)


def _explain_exit(failed: Observation, history: PodHistory, log: DriverLog) -> Observation:
    """Blame refused or lost executors only if the driver died of that: Spark often recovers."""
    exit_code = failed.exit_code
    failure, report = log.failure(exit_code), log.final_error()
    gave_up = exit_code == _TOO_MANY_EXECUTOR_FAILURES or _KUBERNETES_ERROR.search(report)
    created_at = history.executor_created_at
    was_granted_since = created_at and log.refused_at and created_at > log.refused_at
    if gave_up and log.refusal and not was_granted_since:
        return replace(failed, reason=explain_refusal("the driver's request", log.refusal))
    if _OUTAGE.search(report.partition("KubernetesClientException")[2]):
        reason = replace(
            failure.with_text(before="The driver could not reach Kubernetes. "),
            code="kubernetes_unavailable",
            remedy="If it happens again, check that pods can reach the API server and DNS.",
        )
        return replace(failed, reason=reason, blame=Blame.DISRUPTION)

    killed = history.out_of_memory
    lost = max(history.reclaimed.values(), key=lambda each: each.at, default=None)
    lacked_executors = gave_up or _LOST_EXECUTORS.search(report)
    if lacked_executors and lost and not (killed and killed.at >= lost.at):
        assert lost.pod.disruption
        cause, _ = pod_causes.explain_disruption("executor", lost.pod.node, lost.pod.disruption)
        message = f"The job failed after losing {len(history.reclaimed)} executors. {cause.message}"
        remedy = "Raise `spark.task.maxFailures` to survive more."
        reason = Reason("executors_lost", message, remedy)
        return replace(failed, reason=reason, blame=Blame.DISRUPTION)
    if killed and (lacked_executors or (killed.pod.is_oom_killed and LOST_WORKER in report)):
        return _out_of_memory(failed, killed.pod)
    return explain_by_log(failed, log)


def explain_by_log(failed: Observation, log: DriverLog) -> Observation:
    """Explain a driver that exited with an error by what it printed."""
    reason = log.failure(failed.exit_code)
    is_short = reason.code == "out_of_memory"
    shortage = log.out_of_memory(failed.exit_code) if is_short else failed.out_of_memory
    return replace(failed, reason=reason, out_of_memory=shortage, failed_executor=log.aborted_by)
