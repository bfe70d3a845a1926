"""Runs all of a server's checks: verdicts, reports, and the reasons of held and stalled jobs.

Guarantees:
- There are three lanes, each with one thread and a bounded queue, so a check waits only behind
  others of its own kind. More threads would finish no sooner, as they share Python's lock.
- A job's size chooses the lane. A check that uses more CPU time than its lane allows starts again
  in the next one, so a wrong choice delays the others only by that much.
- Equal checks share one run, and every caller's answer is true of a cluster that is no older than
  the one that it gave.
- A large check pauses while the rest of the server has work, but keeps a third of the time.
- A check that nobody waits for leaves its queue, or is interrupted.

The pool belongs to the event loop. A lane's thread shares only that lane's queue, under its lock.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from orchestrator.check.remedies.budget import CpuLimit, OutOfTime
from orchestrator.clusters.yielding import SWITCH_INTERVAL, Pauser
from orchestrator.errors import BerthError, TooMany, Unavailable
from orchestrator.telemetry.metrics import Metrics
from simulator import Cluster
from simulator.interruption import interrupted_by

T = TypeVar("T")

MAX_SMALL_EXECUTORS = 100
MAX_WAIT_SECONDS = 30.0
MAX_RUN_SECONDS = 20.0
# By lane, in the order in which a check moves through them: its queue's length, and the CPU
# seconds after which a check moves on.
LANES = {"verdicts": (1024, 0.1), "small": (256, 2.0), "large": (32, math.inf)}


class TooManyChecks(TooMany):
    code = "too_many_checks"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The server is busy checking where other jobs would land: {cause}.",
            remedy="Try again in a few seconds. `berth check --cluster SNAPSHOT` needs no server.",
        )


class CheckTimedOut(Unavailable):
    code = "check_timed_out"

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The simulator did not finish placing the job's pods within {seconds:g} s.",
            remedy="Ask for fewer executors, or a lower `minInstances`, or try again when the "
            "server is less busy. `berth check --cluster SNAPSHOT` has no such limit.",
        )


class _Dropped(Exception):
    """Interrupts a check that nobody waits for."""


class _TooSlowForLane(Exception):
    """Interrupts a check that must start again in the next lane."""


@dataclass(eq=False)
class _Check:
    key: Hashable
    question: Callable[[Cluster], Any]
    cluster: Cluster
    goes_first: bool
    loop: asyncio.AbstractEventLoop
    must_start_by: float  # In the loop's time.
    lane: _Lane
    timer: asyncio.TimerHandle | None = None
    waiters: list[asyncio.Future[Any]] = field(default_factory=list)
    is_over: bool = False


class _Lane:
    def __init__(self, name: str, following: _Lane | None) -> None:
        self.name, self.following = name, following
        self.max_waiting, self.cpu_seconds = LANES[name]
        self.thread = ThreadPoolExecutor(1, thread_name_prefix=f"checks-{name}")
        self.lock = threading.Lock()
        self.waiting: deque[_Check] = deque()

    def withdraw(self, check: _Check) -> bool:
        """Take a check out of the queue, and return whether it was there."""
        with self.lock:
            if is_waiting := check in self.waiting:
                self.waiting.remove(check)
        return is_waiting


class CheckPool:
    def __init__(self, metrics: Metrics | None = None, *, has_time_limit: bool = True) -> None:
        self._metrics = metrics
        self._run_seconds = MAX_RUN_SECONDS if has_time_limit else math.inf
        self._large = _Lane("large", None)
        self._small = _Lane("small", self._large)
        self._verdicts = _Lane("verdicts", self._small)
        self._latest: dict[Hashable, _Check] = {}  # Of those in progress, by key.
        if metrics:
            for lane in (self._verdicts, self._small, self._large):
                metrics.checks_waiting.labels(lane.name).set_function(lane.waiting.__len__)
            for error in (TooManyChecks, CheckTimedOut):  # An alert on an increase needs the 0.
                metrics.checks_unanswered.labels(error.code)

    async def run(
        self,
        key: Hashable,
        question: Callable[[Cluster], T],
        cluster: Cluster,
        *,
        executors: int,
        is_verdict: bool = False,
        goes_first: bool = False,
    ) -> T:
        """Put a question to a fresh copy of the cluster, or raise TooManyChecks or CheckTimedOut.

        Questions with equal keys must be interchangeable, and must not change the cluster.
        `is_verdict` says that it places the `executors` only once. `goes_first` passes the queue,
        even a full one, and is for a task that asks one question at a time.
        """
        loop, check = asyncio.get_running_loop(), self._latest.get(key)
        if not (check and _can_share(check, cluster, goes_first)):
            for_small = self._verdicts if is_verdict else self._small
            lane = for_small if executors <= MAX_SMALL_EXECUTORS else self._large
            must_start_by = loop.time() + MAX_WAIT_SECONDS
            check = _Check(key, question, cluster, goes_first, loop, must_start_by, lane)
            self._enqueue(check)
            self._latest[key] = check
        waiter: asyncio.Future[T] = loop.create_future()
        check.waiters.append(waiter)
        try:
            return await waiter
        finally:
            check.waiters.remove(waiter)
            if not (check.waiters or check.is_over):
                check.lane.withdraw(check)
                self._close(check)

    def _enqueue(self, check: _Check) -> None:
        lane = check.lane
        with lane.lock:
            if check.goes_first:
                lane.waiting.appendleft(check)
            elif len(lane.waiting) < lane.max_waiting:
                lane.waiting.append(check)
            else:
                raise self._counted(TooManyChecks(f"{lane.max_waiting:,} already wait their turn"))
        seconds = check.must_start_by - check.loop.time()
        check.timer = check.loop.call_later(seconds, self._refuse_if_waiting, check)
        lane.thread.submit(self._run_next, lane)

    def _refuse_if_waiting(self, check: _Check) -> None:
        if check.lane.withdraw(check):
            refusal = TooManyChecks(f"this one had no turn within {MAX_WAIT_SECONDS:g} s")
            self._answer(check, None, self._counted(refusal))

    def _run_next(self, lane: _Lane) -> None:
        """Run the first check in the queue, if any is left. Only this runs on a lane's thread."""
        with lane.lock:
            if not lane.waiting:
                return
            check = lane.waiting.popleft()
        cpu, ends_at = CpuLimit(lane.cpu_seconds), time.monotonic() + self._run_seconds
        pauser = Pauser() if lane is self._large else None

        def interrupt() -> None:
            if pauser:
                pauser.pause_if_others_are_busy()
            if check.is_over:
                raise _Dropped
            if cpu.is_reached():
                raise _TooSlowForLane
            if time.monotonic() >= ends_at:
                raise OutOfTime

        result, failure = None, None
        is_brief = lane is self._verdicts
        switching = contextlib.nullcontext() if is_brief else SWITCH_INTERVAL.shortened()
        try:
            with switching, interrupted_by(interrupt):
                result = check.question(check.cluster)
        except Exception as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody waits.
            check.loop.call_soon_threadsafe(self._on_run_ended, check, result, failure)

    def _on_run_ended(self, check: _Check, result: object, failure: Exception | None) -> None:
        if check.is_over:
            return
        if isinstance(failure, OutOfTime):
            failure = self._counted(CheckTimedOut(self._run_seconds))
        elif isinstance(failure, _TooSlowForLane):
            self._move_on(check)
            return
        self._answer(check, result, failure)

    def _move_on(self, check: _Check) -> None:
        assert check.lane.following
        assert check.timer
        check.timer.cancel()
        check.lane = check.lane.following
        try:
            self._enqueue(check)
        except TooManyChecks as refusal:
            self._answer(check, None, refusal)

    def _answer(self, check: _Check, result: object, failure: Exception | None) -> None:
        self._close(check)
        for waiter in (it for it in check.waiters if not it.cancelled()):
            if failure:
                waiter.set_exception(failure)
            else:
                waiter.set_result(result)

    def _close(self, check: _Check) -> None:
        check.is_over = True
        if check.timer:
            check.timer.cancel()
        if self._latest.get(check.key) is check:
            del self._latest[check.key]

    def _counted(self, error: BerthError) -> BerthError:
        if self._metrics:
            self._metrics.checks_unanswered.labels(error.code).inc()
        return error


def _can_share(check: _Check, cluster: Cluster, goes_first: bool) -> bool:
    """Tell whether a check can answer for a later caller too. If it waits, it takes their cluster.

    So on a cluster that changes all the time, equal checks cost one run and one place in the queue.
    """
    lane = check.lane
    with lane.lock:
        if check not in lane.waiting:
            return check.cluster.version is cluster.version
        check.cluster = cluster
        if goes_first:
            lane.waiting.remove(check)
            lane.waiting.appendleft(check)
    return True
