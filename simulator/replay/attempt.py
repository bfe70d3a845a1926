"""One attempt, as Spark runs it: a driver, then executors, which it replaces when they are lost."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simulator.admission import Live
from simulator.admission.driver_preference import with_preferred_node
from simulator.replay.clock import Clock, Timer
from simulator.replay.control_plane import ControlPlane
from simulator.replay.headroom import Unbound
from simulator.replay.job import Failure, Job, NextAttempt
from simulator.replay.results import Phase
from simulator.replay.scenario import Settings
from simulator.replay.virtual_pod import VirtualPod
from simulator.rules.deadlines import PROVISIONING_SECONDS, TimeLimit, Timeouts
from simulator.rules.retries import Blame

# Losing executors this often fails an attempt. It is the default of `spark.task.maxFailures`, on
# the assumption that each loss kills the same task.
_FATAL_LOSSES = 4

# With a limit of zero, the scheduler must still get its turn at the executors.
_SHORTEST_EXECUTOR_WAIT = 0.001

_MISSING_EXECUTOR_CAUSES = (Blame.NO_ROOM, Blame.JOB)
_MISSING_EXECUTOR_TIMERS = ("too few executors", "too few executors, by another limit")

# The cause and the detail of each time limit's failure.
_NO_DRIVER = "start_timeout", "The driver did not start within `startTimeout`."
_TIMEOUT = "timeout", "The attempt ran past its `timeout`."
_NO_EXECUTORS = {
    Blame.JOB: ("executors_refused", "A quota or a LimitRange refused executors that it needs."),
    Blame.NO_ROOM: ("no_room", "Too few executors had a place within `startTimeout`."),
    Blame.NO_SPOT: ("no_spot", "Spot nodes had no room for an executor in time."),
}


class _Details(NamedTuple):
    """The words for a disruption, by what it takes."""

    driver: str
    executors: str
    too_often: str


_PREEMPTED = _Details(
    "A pod of a higher priority preempted the driver.",
    "Pods of a higher priority preempted executors.",
    f"Executors were lost {_FATAL_LOSSES} times, the last to pods of a higher priority.",
)


class Attempt:
    """Runs one attempt on the virtual clock, from its creation until it calls `on_end`."""

    def __init__(
        self,
        job: Job,
        planned: NextAttempt,
        driver_node: str | None,
        plane: ControlPlane,
        clock: Clock,
        settings: Settings,
        on_start: Callable[[], None],
        on_end: Callable[["Attempt", Failure | None], None],
    ) -> None:
        self.job, self.cluster, self.on_spot = job, planned.cluster, planned.on_spot
        submission, gang, shape = job.submission, planned.gang, planned.blueprint.shape
        if driver_node:
            gang, shape = with_preferred_node(gang, driver_node), (shape, driver_node)
        self.live = Live(job.id, submission.queue, gang, shape, submission.retries is None)
        self.started_at: float | None = None
        self.reclaimed = 0
        self._plane, self._clock, self._settings = plane, clock, settings
        self._on_start, self._on_end = on_start, on_end
        self._timeouts = Timeouts(
            settings.start_timeout, settings.spot_fallback_after, planned.timeout
        )
        self._candidates = gang.pods(plane.cluster)
        self._pods: dict[int, VirtualPod] = {}
        self._timers: dict[str, Timer] = {}
        self._executors = 0  # Those that are bound.
        self._needed = gang.needed
        self._has_begun = False
        self._work_left = submission.duration
        self._losses = 0

        self._create(0)
        limit = self._timeouts.for_driver()
        failure = Failure(limit.blame, *_NO_DRIVER)
        self._set_start_deadline("start", limit.seconds, lambda: self._end(failure))
        self._set_timer("pending", 0, self._record_pending_pods)

    @property
    def is_complete(self) -> bool:
        """Whether the driver and all executors are bound."""
        return self._executors == self.live.gang.executors and self._pods[0].node is not None

    def unbound(self) -> Unbound:
        gang = self.live.gang
        return Unbound(gang, self._pods[0].node is None, gang.executors - self._executors)

    def bound(self, pod: VirtualPod) -> None:
        """Handle the binding of one of the attempt's pods."""
        if pod.index == 0:
            self._enter_phase(Phase.STARTING)
            self._set_timer("driver", self._settings.driver_delay, self._start_driver)
            return
        self._executors += 1
        if self._executors == self._needed:
            for name in _MISSING_EXECUTOR_TIMERS:
                self._cancel_timer(name)
        self._resume_work()

    def lose(self, pods: Sequence[VirtualPod], node: str) -> None:
        """Handle the loss of a node, with those of the attempt's pods that were on it."""
        self.reclaimed += sum(pod.index > 0 for pod in pods)
        details = _Details(
            f"The driver's node, {node}, was lost.",
            f"Executors on {node} were lost.",
            f"Executors were lost with {_FATAL_LOSSES} nodes, the last being {node}.",
        )
        self._disrupt(pods, "node_lost", details)

    def preempt(self, pods: Sequence[VirtualPod]) -> None:
        """Handle the preemption of some of the attempt's pods."""
        self._disrupt(pods, "preempted", _PREEMPTED)

    def stop(self) -> None:
        """Delete the attempt's pods and timers, without calling `on_end`."""
        for timer in self._timers.values():
            timer.cancel()
        for pod in self._pods.values():
            self._plane.delete(pod)

    def _disrupt(self, pods: Sequence[VirtualPod], cause: str, details: _Details) -> None:
        for pod in pods:
            del self._pods[pod.index]
        self._executors -= sum(pod.index > 0 for pod in pods)
        self._losses += 1
        if 0 not in self._pods:
            self._end(Failure(Blame.DISRUPTION, cause, details.driver))
        elif self._losses == _FATAL_LOSSES:
            self._end(Failure(Blame.DISRUPTION, "executors_lost", details.too_often))
        else:
            if not self._executors and (finish := self._cancel_timer("finish")):
                self._work_left = finish.at - self._clock.now
            phase = Phase.RUNNING if "finish" in self._timers else Phase.STARVED
            self.job.record(self._clock.now, phase, cause, details.executors)
            self._request_executors()

    def _start_driver(self) -> None:
        self.started_at = self._clock.now
        self._cancel_timer("start")
        if limit := self._timeouts.for_run():
            failure = Failure(limit.blame, *_TIMEOUT)
            self._set_deadline("timeout", limit.seconds, lambda: self._end(failure))
        self._set_timer("request executors", self._settings.executor_delay, self._request_executors)
        self._on_start()

    def _request_executors(self) -> None:
        for index in range(1, self.live.gang.executors + 1):
            if index not in self._pods:
                self._create(index)
        self._resume_work()
        self._set_timer("pending", 0, self._record_pending_pods)
        if self._executors < self._needed and not self._is_short():
            # Why the executors are missing decides the limit, and is known only when it is due.
            limits = (self._executor_limit(it).seconds for it in _MISSING_EXECUTOR_CAUSES)
            for name, limit in zip(_MISSING_EXECUTOR_TIMERS, dict.fromkeys(limits), strict=False):
                seconds = max(limit, _SHORTEST_EXECUTOR_WAIT)
                check = functools.partial(self._check_executors, seconds)
                self._set_start_deadline(name, seconds, check)

    def _is_short(self) -> bool:
        """Tell whether the time without enough executors is being counted already."""
        return not self._timers.keys().isdisjoint(_MISSING_EXECUTOR_TIMERS)

    def _resume_work(self) -> None:
        """Start or resume the job's work, if it has enough executors."""
        needed = 1 if self._has_begun else self._needed
        if self._executors >= needed and "finish" not in self._timers:
            self._has_begun = True
            self._enter_phase(Phase.RUNNING)
            self._set_timer("finish", self._work_left, lambda: self._end(None))

    def _record_pending_pods(self) -> None:
        """Mark the job as starved if the scheduler has left pods that it needs without a node."""
        if self._pods[0].node is None:
            self._enter_phase(Phase.STARVED, "driver_pending", "The driver has no place.")
        elif len(self._pods) > 1 and "finish" not in self._timers:
            detail = "The driver runs, and too few executors have a place."
            self._enter_phase(Phase.STARVED, "executors_pending", detail)

    def _check_executors(self, waited: float) -> None:
        """Fail the attempt if it has had too few executors for as long as the cause allows."""
        unplaced = next(pod for pod in self._pods.values() if pod.node is None)
        is_refused = unplaced.is_refused(self._plane.cluster)
        limit = self._executor_limit(Blame.JOB if is_refused else Blame.NO_ROOM)
        if waited >= limit.seconds:
            self._end(Failure(limit.blame, *_NO_EXECUTORS[limit.blame]))

    def _executor_limit(self, cause: Blame) -> TimeLimit:
        return self._timeouts.for_executors(cause, on_spot=self.on_spot)

    def _end(self, failure: Failure | None) -> None:
        self.stop()
        self._on_end(self, failure)

    def _create(self, index: int) -> None:
        candidate = self._candidates.executor if index else self._candidates.driver
        self._pods[index] = VirtualPod(self.job.id, index, candidate, self.live.shape)
        self._plane.create(self._pods[index])

    def _enter_phase(self, phase: Phase, cause: str = "", detail: str = "") -> None:
        if self.job.timeline[-1].phase is not phase:
            self.job.record(self._clock.now, phase, cause, detail)

    def _set_timer(self, name: str, delay: float, action: Callable[[], None]) -> None:
        self._cancel_timer(name)
        self._timers[name] = self._clock.after(delay, action)

    def _set_start_deadline(self, name: str, delay: float, action: Callable[[], None]) -> None:
        """Set a deadline that leaves out the wait for the latest node that was on its way."""
        expire = functools.partial(self._expire, name, self._clock.now, delay, action)
        self._set_deadline(name, delay, expire)

    def _expire(self, name: str, since: float, delay: float, action: Callable[[], None]) -> None:
        due = max(pod.node_due or since for pod in self._pods.values())
        waited = min(due - since, self._settings.node_delay, PROVISIONING_SECONDS)
        if (left := round(since + delay + waited - self._clock.now, 6)) > 0:
            self._set_timer(name, left, functools.partial(self._expire, name, since, delay, action))
        else:
            action()

    def _set_deadline(self, name: str, delay: float, action: Callable[[], None]) -> None:
        """Set a timer for one of Berth's time limits. The naive policy has none."""
        if self._settings.policy == "gang":
            self._set_timer(name, delay, action)

    def _cancel_timer(self, name: str) -> Timer | None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
        return timer
