"""One attempt, as Spark runs it: a driver, then executors, which it replaces when they are lost."""

from collections.abc import Callable, Sequence

from simulator.admission import Live
from simulator.admission.steering import steered
from simulator.replay.clock import Clock, Timer
from simulator.replay.control_plane import ControlPlane, VirtualPod
from simulator.replay.job import Failure, Job
from simulator.replay.results import Phase
from simulator.replay.scenario import Settings

# Spark's default `spark.task.maxFailures`, if each loss takes the same task with it.
_FATAL_LOSSES = 4

_NO_DRIVER = Failure("job", "start_timeout", "The driver did not start within `startTimeout`.")
_TIMEOUT = Failure("job", "timeout", "The attempt ran past its `timeout`.")
_REFUSED = Failure("job", "executors_refused", "A quota or a LimitRange refused every executor.")
_NO_ROOM = Failure("no_room", "no_room", "No executor had a place within `startTimeout`.")
_NO_SPOT = Failure("no_spot", "no_spot", "Spot nodes had no room for an executor in time.")


class Attempt:
    def __init__(
        self,
        job: Job,
        plane: ControlPlane,
        clock: Clock,
        settings: Settings,
        on_start: Callable[[], None],
        on_end: Callable[["Attempt", Failure | None], None],
    ) -> None:
        self.job = job
        submission = job.submission
        gang = steered(job.gang, job.driver_node) if job.driver_node else job.gang
        shape = (job.shape, job.driver_node) if job.driver_node else job.shape
        self.live = Live(job.id, submission.queue, gang, shape, submission.retries is None)
        self.started_at: float | None = None
        self.reclaimed = 0
        self._plane, self._clock, self._settings = plane, clock, settings
        self._on_start, self._on_end = on_start, on_end
        self._candidates = gang.pods(plane.cluster)
        self._pods: dict[int, VirtualPod] = {}
        self._timers: dict[str, Timer] = {}
        self._executors = 0  # Those that are bound.
        self._has_begun = False
        self._work_left = submission.duration
        self._losses = 0

        self._create(0)
        self._set_deadline("start", settings.start_timeout, lambda: self._end(_NO_DRIVER))
        self._set("look", 0, self._look)

    def bound(self, pod: VirtualPod) -> None:
        if pod.index == 0:
            self._enter(Phase.STARTING)
            self._set("driver", self._settings.driver_delay, self._start_driver)
            return
        self._executors += 1
        self._cancel("starvation")
        self._work()

    def lose(self, pods: Sequence[VirtualPod], node: str) -> None:
        for pod in pods:
            del self._pods[pod.index]
        executors = [pod for pod in pods if pod.index]
        self._executors -= len(executors)
        self.reclaimed += len(executors)
        self._losses += 1
        if 0 not in self._pods:
            self._end(Failure("disruption", "node_lost", f"The driver's node, {node}, was lost."))
        elif self._losses == _FATAL_LOSSES:
            detail = f"Executors were lost with {_FATAL_LOSSES} nodes, the last being {node}."
            self._end(Failure("disruption", "executors_lost", detail))
        else:
            if not self._executors and (finish := self._cancel("finish")):
                self._work_left = finish.at - self._clock.now
            phase = Phase.RUNNING if "finish" in self._timers else Phase.STARVED
            self.job.note(self._clock.now, phase, "node_lost", f"Executors on {node} were lost.")
            self._request_executors()

    def _start_driver(self) -> None:
        self.started_at = self._clock.now
        self._cancel("start")
        if timeout := self.job.submission.timeout:
            self._set_deadline("timeout", timeout, lambda: self._end(_TIMEOUT))
        self._set("executors", self._settings.executor_delay, self._request_executors)
        self._on_start()

    def _request_executors(self) -> None:
        for index in range(1, self.live.gang.executors + 1):
            if index not in self._pods:
                self._create(index)
        self._work()
        self._set("look", 0, self._look)
        if self.live.gang.executors and not self._executors:
            patience = self._settings.start_timeout
            if self.job.on_spot:
                patience = min(patience, self._settings.spot_fallback_after)
            # A moment later, since with no patience at all the scheduler must still have its turn.
            self._set_deadline("starvation", max(patience, 0.001), self._give_up)

    def _work(self) -> None:
        needed = 1 if self._has_begun else self.live.gang.needed
        if self._executors >= needed and "finish" not in self._timers:
            self._has_begun = True
            self._enter(Phase.RUNNING)
            self._set("finish", self._work_left, lambda: self._end(None))

    def _look(self) -> None:
        """Say what the scheduler, having had its turn, left without a place."""
        if self._pods[0].node is None:
            self._enter(Phase.STARVED, "driver_pending", "The driver has no place.")
        elif len(self._pods) > 1 and "finish" not in self._timers:
            detail = "The driver runs, and too few executors have a place."
            self._enter(Phase.STARVED, "executors_pending", detail)

    def _give_up(self) -> None:
        if self._plane.is_refused(self._pods[1]):
            self._end(_REFUSED)
        else:
            self._end(_NO_SPOT if self.job.on_spot else _NO_ROOM)

    def _end(self, failure: Failure | None) -> None:
        for timer in self._timers.values():
            timer.cancel()
        for pod in self._pods.values():
            self._plane.delete(pod)
        self._on_end(self, failure)

    def _create(self, index: int) -> None:
        candidate = self._candidates.executor if index else self._candidates.driver
        self._pods[index] = VirtualPod(self.job.id, index, candidate, self.live.shape)
        self._plane.create(self._pods[index])

    def _enter(self, phase: Phase, cause: str = "", detail: str = "") -> None:
        if self.job.timeline[-1].phase is not phase:
            self.job.note(self._clock.now, phase, cause, detail)

    def _set(self, name: str, delay: float, action: Callable[[], None]) -> None:
        self._cancel(name)
        self._timers[name] = self._clock.after(delay, action)

    def _set_deadline(self, name: str, delay: float, action: Callable[[], None]) -> None:
        if self._settings.policy == "gang":
            self._set(name, delay, action)

    def _cancel(self, name: str) -> Timer | None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
        return timer
