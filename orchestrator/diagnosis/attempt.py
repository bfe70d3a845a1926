"""Works out an attempt's state, and the reason for it, from its pods and its driver's log."""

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

_KILLED_BY_SIGNAL = (137, 143)  # The exit statuses after SIGKILL and SIGTERM.
_TOO_MANY_EXECUTOR_FAILURES = 11  # Spark's exit status once it stops replacing executors.
_KUBERNETES_ERROR = re.compile(
    "External scheduler cannot be|KubernetesClientException|context stopped"
)
_LOST_EXECUTORS = re.compile("ExecutorLostFailure|FetchFailed|Python worker exited")


@dataclass
class PodHistory:
    """An attempt's pods as they are now, and what must be remembered of those that have gone.

    Spark deletes a failed executor within a second, and with it the evidence of why it failed.
    The dicts are keyed by pod uid.
    """

    pods: dict[str, PodView] = field(default_factory=dict)
    warnings: dict[str, tuple[str, str]] = field(default_factory=dict)  # Event reason, message.
    driver: PodView | None = None  # As last seen, even if it is gone.
    driver_was_removed: bool = False  # It was deleted or evicted before it could end by itself.
    oom_killed: PodView | None = None  # The last executor to be OOMKilled.
    reclaimed: dict[str, PodView] = field(default_factory=dict)  # Executors lost to a disruption.

    def record(self, pod: PodView, *, is_gone: bool = False) -> None:
        """Take in a pod's latest state. `is_gone` says that it has been deleted."""
        earlier = self.pods.get(pod.uid)
        if is_gone:
            self.pods.pop(pod.uid, None)
            self.warnings.pop(pod.uid, None)
        else:
            self.pods[pod.uid] = pod
        is_leaving = (
            is_gone or pod.deletion_deadline is not None or (pod.has_ended and bool(pod.disruption))
        )
        if pod.role == "driver":
            # A driver that fails and is then evicted has still failed by its own fault.
            ended_by_itself = earlier.has_ended if earlier else _ended_by_itself(pod)
            self.driver_was_removed |= is_leaving and not ended_by_itself
            self.driver = pod
        elif pod.ended and pod.ended.reason == "OOMKilled":
            self.oom_killed = pod
        elif is_leaving and pod.disruption and pod_causes.explain_loss(pod)[1] is Blame.DISRUPTION:
            self.reclaimed[pod.uid] = pod


def _ended_by_itself(pod: PodView) -> bool:
    has_exited = pod.ended is not None and pod.ended.exit_code not in _KILLED_BY_SIGNAL
    return has_exited or pod.phase == "Succeeded"


def diagnose(history: PodHistory, log: DriverLog, wanted: int, namespace: str) -> Observation:
    """Return the attempt's state, with a reason if it is stalled or has failed.

    `wanted` is the number of executors that the attempt was planned with.
    """
    if (driver := history.driver) is None:
        return Observation(State.STARTING)
    executors = [pod for pod in history.pods.values() if pod.role == "executor"]
    active = [pod for pod in executors if not pod.has_ended and pod.deletion_deadline is None]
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
    if history.driver_was_removed or driver.has_ended:
        return _outcome(replace(base, executors=None), driver, history, log)
    if stall := pod_causes.explain_stall(driver, history.warnings.get(driver.uid), namespace):
        return replace(base, reason=stall)

    stalls = [
        pod_causes.explain_stall(pod, history.warnings.get(pod.uid), namespace) for pod in active
    ]
    if stall := next(filter(None, stalls), None):
        has_no_room = all(pod.unschedulable is not None for pod in active)
        blame = (Blame.NO_ROOM if has_no_room else Blame.JOB) if all(stalls) else None
        return replace(base, reason=stall, starved=blame)
    if log.refusal and len(active) < wanted:
        reason = explain_refusal("the driver's request", log.refusal)
        return replace(base, reason=reason, starved=None if active else Blame.JOB)
    if history.oom_killed and running < wanted:
        return replace(base, reason=pod_causes.explain_oom_kill(history.oom_killed))
    return base


def _outcome(
    base: Observation, driver: PodView, history: PodHistory, log: DriverLog
) -> Observation:
    """Explain an attempt whose driver has ended or was taken away."""
    ended = driver.ended
    own = ended if ended and ended.container == driver.container and driver.has_started else None
    base = replace(base, state=State.FAILED, exit_code=own.exit_code if own else None)
    if history.driver_was_removed:
        reason, blame = pod_causes.explain_loss(driver)
        return replace(base, reason=reason, blame=blame)
    if base.exit_code == 0 or driver.phase == "Succeeded":
        return replace(base, state=State.SUCCEEDED)
    if ended and ended.reason == "OOMKilled":
        return replace(base, reason=pod_causes.explain_oom_kill(driver))
    if ended and (reason_before_spark := pod_causes.explain_failed_start(driver, ended)):
        return replace(base, reason=reason_before_spark)

    # Blame refused or lost executors only if the driver died of that: Spark often recovers.
    failure = log.failure(base.exit_code)
    output = failure.for_owner().message
    is_kubernetes_error = _KUBERNETES_ERROR.search(output)
    gave_up = is_kubernetes_error or base.exit_code == _TOO_MANY_EXECUTOR_FAILURES
    if gave_up and log.refusal:
        return replace(base, reason=explain_refusal("the driver's request", log.refusal))
    if gave_up or _LOST_EXECUTORS.search(output):
        if history.oom_killed:
            return replace(base, reason=pod_causes.explain_oom_kill(history.oom_killed))
        if history.reclaimed:
            cause = pod_causes.explain_loss(next(iter(history.reclaimed.values())))[0]
            message = (
                f"The job failed after losing {len(history.reclaimed)} executors. {cause.message}"
            )
            reason = Reason(
                "executors_lost", message, "Raise `spark.task.maxFailures` to survive more."
            )
            return replace(base, reason=reason, blame=Blame.DISRUPTION)
    return replace(base, reason=failure)
