"""Keeps an attempt's pods as they are now, and the evidence about them with its age.

A failed executor's pod is deleted within seconds, and with it the sign of why it failed, so that
much is remembered. Events are only evidence: they count while they are recent and the pod's
present status agrees with them.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from orchestrator.diagnosis.autoscaler_events import AutoscalerAnswer, current_answers
from orchestrator.diagnosis.memory import shortage_of_pod
from orchestrator.diagnosis.pod_events import EVENT_LIFETIME, EventKind, PodEvent
from orchestrator.diagnosis.pod_view import Disruption, PodView

# The node controller marks a pod as not Ready and reports that at once, but not in one write.
_NOT_READY_SLACK = timedelta(seconds=30)
KILLED_BY_SIGNAL = (137, 143)  # The exit statuses after SIGKILL and SIGTERM.
_MOST_UNEXPLAINED = 256


@dataclass(frozen=True, slots=True)
class Departure:
    """A pod that has ended or is being deleted, and when Berth first saw that."""

    pod: PodView
    at: datetime


@dataclass
class PodHistory:
    """The dicts are keyed by pod uid. Times are those at which Berth saw things."""

    pods: dict[str, PodView] = field(default_factory=dict)
    driver: PodView | None = None  # As last seen, even if it is gone.
    driver_departure: Departure | None = None
    driver_ended_by_itself: bool = False  # Before anything could have stopped it.
    out_of_memory: Departure | None = None  # The last executor to run out of any.
    reclaimed: dict[str, Departure] = field(default_factory=dict)  # Executors lost to the cluster.
    executors_created: int = 0
    executor_created_at: datetime | None = None
    executor_released_at: datetime | None = None  # The driver gave back one that was running.
    executor_finished_at: datetime | None = None  # One exited by itself, with status 0.
    executors_changed_at: datetime | None = None  # One came or went.
    lost_last_executor: bool = False  # That one's own status said that the cluster took it.
    _stage_since: dict[str, datetime] = field(default_factory=dict)
    _events: dict[str, dict[EventKind, PodEvent]] = field(default_factory=dict)
    # Of pods that have no node, by the event's reason and in the order of their arrival.
    _autoscaler_events: dict[str, dict[str, PodEvent]] = field(default_factory=dict)
    # The latest executors to leave with no known cause. An event may yet give one.
    _unexplained: dict[str, Departure] = field(default_factory=dict)
    _former_drivers: set[str] = field(default_factory=set)

    def record(self, pod: PodView, now: datetime, *, is_gone: bool = False) -> None:
        """Take in a pod's latest state. `is_gone` says that it has been deleted."""
        earlier = self.pods.get(pod.uid)
        if is_gone:
            pod = replace(pod, deletion_deadline=pod.deletion_deadline or now)
            self.pods.pop(pod.uid, None)
            self._stage_since.pop(pod.uid, None)
        else:
            self.pods[pod.uid] = pod
            if earlier is None or (earlier.node, earlier.gates) != (pod.node, pod.gates):
                self._stage_since[pod.uid] = now
        if is_gone or pod.node:
            self._autoscaler_events.pop(pod.uid, None)
        if earlier and earlier.not_ready_since and not pod.not_ready_since:
            self._events.get(pod.uid, {}).pop(EventKind.NODE_NOT_READY, None)
        if pod.role != "driver":
            self._record_executor(pod, earlier, now)
            if is_gone:
                self._events.pop(pod.uid, None)
        elif pod.uid not in self._former_drivers:
            self._record_driver(pod, earlier, now)

    def record_event(self, uid: str, event: PodEvent) -> None:
        """Take in an event about one of the attempt's pods, which may be gone."""
        if event.kind is EventKind.AUTOSCALER:
            self._record_autoscaler_event(uid, event)
            return
        if uid in self.pods or (self.driver and self.driver.uid == uid):
            events = self._events.setdefault(uid, {})
            if event.kind not in events or event.at >= events[event.kind].at:
                events[event.kind] = event
        left = self._unexplained.get(uid) or self.reclaimed.get(uid)
        if left and (cause := _best_cause(left.pod, event, left.at)):
            self._record_reclaim(left, cause)

    def expect_another_driver(self) -> None:
        """Forget the driver, whose end is not the attempt's: something will start a new one."""
        if self.driver:
            self._former_drivers.add(self.driver.uid)
        self.driver, self.driver_departure, self.driver_ended_by_itself = None, None, False

    def active_executors(self) -> list[PodView]:
        """Return the executors that have neither ended nor been deleted."""
        return [pod for pod in self.pods.values() if pod.role != "driver" and not pod.is_leaving]

    def stage_since(self, pod: PodView) -> datetime:
        """Return when the pod was created, lost a scheduling gate or got its node."""
        return self._stage_since[pod.uid]

    def start_warning(self, pod: PodView, now: datetime) -> PodEvent | None:
        """Return the latest warning about a pod's start, unless it is old or the pod is past it."""
        events = self._events.get(pod.uid, {})
        open_stages = {
            EventKind.NO_SANDBOX: not pod.has_sandbox,
            EventKind.PULL_FAILED: pod.is_pull_failing or not pod.has_run_a_container,
        }
        current = (
            event
            for kind, event in events.items()
            if open_stages.get(kind) and now < event.at + EVENT_LIFETIME
        )
        return max(current, key=lambda event: event.at, default=None)

    def queueing(self, pod: PodView) -> PodEvent | None:
        """Return YuniKorn's last word on a pod that it has yet to place. It is never repeated."""
        return self._events.get(pod.uid, {}).get(EventKind.QUEUED)

    def autoscaler_answers(self, pod: PodView, now: datetime) -> list[AutoscalerAnswer]:
        """Return what autoscalers now say of a pod that has no node, the one that counts first."""
        answers = current_answers(self._autoscaler_events.get(pod.uid, {}), now)
        return sorted(answers, key=lambda answer: answer.scale_up)

    def nominated_claims(self) -> dict[str, str]:
        """Return, by pod, the NodeClaim that Karpenter last had it wait for."""
        nominations = ((uid, it.get("Nominated")) for uid, it in self._autoscaler_events.items())
        return {uid: it.node_claim for uid, it in nominations if it and it.node_claim}

    def is_node_lost(self, pod: PodView) -> bool:
        """Tell whether the pod is not Ready now, and became so when its node stopped answering."""
        event = self._events.get(pod.uid, {}).get(EventKind.NODE_NOT_READY)
        return bool(
            event and pod.not_ready_since and event.at + _NOT_READY_SLACK >= pod.not_ready_since
        )

    def disruption_of(self, pod: PodView, at: datetime) -> Disruption | None:
        """Return what took away a pod that left at that time, if the cluster did."""
        event = self._events.get(pod.uid, {}).get(EventKind.DISRUPTION)
        if cause := _best_cause(pod, event, at):
            return cause
        return Disruption("NodeLost") if self.is_node_lost(pod) else None

    def _record_autoscaler_event(self, uid: str, event: PodEvent) -> None:
        if uid not in self.pods or self.pods[uid].node:
            return
        events = self._autoscaler_events.setdefault(uid, {})
        earlier = events.get(event.reason)
        if earlier is None or (event != earlier and event.at >= earlier.at):
            events.pop(event.reason, None)
            events[event.reason] = event

    def _record_driver(self, pod: PodView, earlier: PodView | None, now: datetime) -> None:
        if self.driver and self.driver.uid != pod.uid and not self.driver_ended_by_itself:
            self.expect_another_driver()  # It was suspended and resumed while no watch showed that.
        self.driver = pod
        if pod.is_leaving and self.driver_departure is None:
            self.driver_departure = Departure(pod, now)
            # With no earlier state, an exit of its own is taken to have come before any eviction.
            was_stopped = pod.disruption is not None and (earlier is not None or pod.was_restarted)
            self.driver_ended_by_itself = _has_own_exit(pod) and not was_stopped

    def _record_executor(self, pod: PodView, earlier: PodView | None, now: datetime) -> None:
        if earlier is None:
            self.executors_created += 1
            self.executor_created_at = self.executors_changed_at = now
            self.lost_last_executor = False
        if not pod.is_leaving or pod.uid in self.reclaimed:
            return
        if not (earlier and earlier.is_leaving):
            self.executors_changed_at = now
            self.lost_last_executor = pod.disruption is not None
        left = Departure(pod, now)
        if pod.ended and not pod.ended.exit_code and not (earlier and earlier.is_leaving):
            self.executor_finished_at = now
        if shortage_of_pod(pod):
            if not (earlier and shortage_of_pod(earlier)):
                self.out_of_memory = left
        elif cause := self.disruption_of(pod, now):
            self._record_reclaim(left, cause)
        elif pod.uid not in self._unexplained:
            self._unexplained[pod.uid] = left
            if len(self._unexplained) > _MOST_UNEXPLAINED:
                del self._unexplained[next(iter(self._unexplained))]
            if earlier and earlier.is_running and not (pod.ended and pod.ended.exit_code):
                self.executor_released_at = now

    def _record_reclaim(self, left: Departure, cause: Disruption) -> None:
        self._unexplained.pop(left.pod.uid, None)
        if not cause.is_own_fault:
            self.reclaimed[left.pod.uid] = replace(left, pod=replace(left.pod, disruption=cause))


def _best_cause(pod: PodView, event: PodEvent | None, left_at: datetime) -> Disruption | None:
    """Return the disruption in the pod's status, unless the event says more."""
    if event is None or (pod.disruption and not pod.disruption.is_anonymous):
        return pod.disruption
    # An eviction may be announced and then not happen, so an old one explains no departure.
    is_cause = event.kind is EventKind.DISRUPTION and left_at < event.at + EVENT_LIFETIME
    return Disruption(event.reason, event.message) if is_cause else pod.disruption


def _has_own_exit(pod: PodView) -> bool:
    has_exited = pod.ended is not None and pod.ended.exit_code not in KILLED_BY_SIGNAL
    return has_exited or pod.is_oom_killed or pod.phase == "Succeeded"
