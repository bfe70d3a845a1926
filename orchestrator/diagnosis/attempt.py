"""Puts together what an attempt's pods and its driver's log show."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from orchestrator.diagnosis import pod_causes
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.errors import Reason
from orchestrator.records import Observation
from orchestrator.status import Executors, State
from simulator.rules.retries import Blame

_KILLED = (137, 143)
_EXECUTORS_KEPT_FAILING = 11  # Spark's own exit status for it.
_NO_CLUSTER = re.compile("External scheduler cannot be|KubernetesClientException|context stopped")
_LOST_EXECUTORS = re.compile("ExecutorLostFailure|FetchFailed|Python worker exited")


@dataclass
class PodHistory:
    """The pods now, and the signs that are gone within a second of showing."""

    pods: dict[str, PodView] = field(default_factory=dict)
    warnings: dict[str, tuple[str, str]] = field(default_factory=dict)
    driver: PodView | None = None  # As last seen, even if it is gone.
    driver_was_taken: bool = False
    out_of_memory: PodView | None = None
    reclaimed: dict[str, PodView] = field(default_factory=dict)

    def record(self, pod: PodView, *, is_gone: bool = False) -> None:
        earlier = self.pods.get(pod.uid)
        if is_gone:
            self.pods.pop(pod.uid, None)
            self.warnings.pop(pod.uid, None)
        else:
            self.pods[pod.uid] = pod
        is_leaving = is_gone or pod.delete_by is not None or (pod.is_over and bool(pod.disruption))
        if pod.role == "driver":
            # Whichever came first counts: evicting a driver that had failed doesn't excuse it.
            ended_by_itself = earlier.is_over if earlier else _ended_by_itself(pod)
            self.driver_was_taken |= is_leaving and not ended_by_itself
            self.driver = pod
        elif pod.ended and pod.ended.reason == "OOMKilled":
            self.out_of_memory = pod
        elif is_leaving and pod.disruption and pod_causes.loss_of(pod)[1] is Blame.DISRUPTION:
            self.reclaimed[pod.uid] = pod


def _ended_by_itself(pod: PodView) -> bool:
    return pod.phase == "Succeeded" or bool(pod.ended and pod.ended.exit_code not in _KILLED)


def diagnose(history: PodHistory, log: DriverLog, wanted: int, namespace: str) -> Observation:
    if (driver := history.driver) is None:
        return Observation(State.STARTING)
    executors = [pod for pod in history.pods.values() if pod.role == "executor"]
    active = [pod for pod in executors if not pod.is_over and pod.delete_by is None]
    running = sum(pod.is_running for pod in active)
    nodes = dict(sorted(Counter(pod.node for pod in active if pod.node).items()))
    counts = Executors(
        wanted=max(wanted, len(active)), pending=len(active) - running, running=running, nodes=nodes
    )
    base = Observation(
        State.RUNNING if driver.has_started else State.STARTING,
        driver_node=driver.node,
        executors=counts if driver.has_started else None,
        reclaimed=len(history.reclaimed),
    )
    if history.driver_was_taken or driver.is_over:
        return _outcome(replace(base, executors=None), driver, history, log)
    if stall := pod_causes.stall_of(driver, history.warnings.get(driver.uid), namespace):
        return replace(base, reason=stall)

    stalls = [pod_causes.stall_of(pod, history.warnings.get(pod.uid), namespace) for pod in active]
    if stall := next(filter(None, stalls), None):
        has_no_room = all(pod.unschedulable is not None for pod in active)
        starved = (Blame.NO_ROOM if has_no_room else Blame.JOB) if all(stalls) else None
        return replace(base, reason=stall, starved=starved)
    if log.refusal and len(active) < wanted:
        reason = explain_refusal("the driver's request", log.refusal)
        return replace(base, reason=reason, starved=None if active else Blame.JOB)
    if history.out_of_memory and running < wanted:
        return replace(base, reason=pod_causes.out_of_memory(history.out_of_memory))
    return base


def _outcome(
    base: Observation, driver: PodView, history: PodHistory, log: DriverLog
) -> Observation:
    ended = driver.ended
    own = ended if ended and ended.container == driver.container and driver.has_started else None
    base = replace(base, state=State.FAILED, exit_code=own.exit_code if own else None)
    if history.driver_was_taken:
        reason, blame = pod_causes.loss_of(driver)
        return replace(base, reason=reason, blame=blame)
    if base.exit_code == 0 or driver.phase == "Succeeded":
        return replace(base, state=State.SUCCEEDED)
    if ended and ended.reason == "OOMKilled":
        return replace(base, reason=pod_causes.out_of_memory(driver))
    if ended and (reason_before_spark := pod_causes.failed_start(driver, ended)):
        return replace(base, reason=reason_before_spark)

    # A sign counts only if the driver died of it: Spark gets over many a lost executor.
    failure = log.failure(base.exit_code)
    gave_up = base.exit_code == _EXECUTORS_KEPT_FAILING or _NO_CLUSTER.search(failure.message)
    if gave_up and log.refusal:
        return replace(base, reason=explain_refusal("the driver's request", log.refusal))
    if gave_up or _LOST_EXECUTORS.search(failure.message):
        if history.out_of_memory:
            return replace(base, reason=pod_causes.out_of_memory(history.out_of_memory))
        if history.reclaimed:
            cause = pod_causes.loss_of(next(iter(history.reclaimed.values())))[0]
            message = (
                f"The job failed after losing {len(history.reclaimed)} executors. {cause.message}"
            )
            reason = Reason(
                "executors_lost", message, "Raise `spark.task.maxFailures` to bear more."
            )
            return replace(base, reason=reason, blame=Blame.DISRUPTION)
    return replace(base, reason=failure)
