"""The client for code without asyncio. It runs `Client` on a thread, and adds no logic to it.

Any number of threads may share one client. Each process starts its own loop thread on first use,
so a client also works after a fork. Closing it ends the calls in progress with a BerthError.
Callbacks run on the loop thread, and one that calls the client gets an error, not a deadlock.
Ctrl-C may come at any moment of a call: it cancels that call, and the client stays usable.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import queue
import threading
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Concatenate, Generic, ParamSpec, Self, TypeVar

from orchestrator.client.asynchronous import Client
from orchestrator.client.errors import closed_error
from orchestrator.errors import BerthError
from orchestrator.timing import cancel_all

P = ParamSpec("P")
T = TypeVar("T")


class _Call(Generic[T]):
    """One call. `start` and `cancel` run on the loop, and `result` on the caller's thread.

    `asyncio.run_coroutine_threadsafe` would do, but for Ctrl-C. That can leave its coroutine never
    awaited, or the lock of its future held, which blocks the loop for good. A SimpleQueue is safe.
    """

    def __init__(self, work: Callable[[], Awaitable[T]]) -> None:
        self._work = work
        self._task: asyncio.Future[T] | None = None
        self._ended: queue.SimpleQueue[asyncio.Future[T] | None] = queue.SimpleQueue()

    def start(self) -> None:
        async def run() -> T:
            return await self._work()

        self._task = asyncio.create_task(run())
        self._task.add_done_callback(self._on_end)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def result(self) -> T:
        if (task := self._ended.get()) is None:
            raise closed_error()
        return task.result()

    def _on_end(self, task: asyncio.Future[T]) -> None:
        if not task.cancelled():
            task.exception()  # Or asyncio would log an error that an interrupted caller never read.
        self._ended.put(None if task.cancelled() else task)


class _LoopThread:
    """A thread that runs an event loop and a `Client`, for other threads to send calls to."""

    def __init__(self, client: Client) -> None:
        self._client, self._loop = client, asyncio.new_event_loop()
        self._stopping, self._is_open, self._lock = asyncio.Event(), True, threading.Lock()
        self._thread = threading.Thread(target=self._run_loop, name="berth-client", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Run `work` on the loop, and block until it has a result."""
        if threading.current_thread() is self._thread:
            remedy = "Call it once the upload has returned."
            raise BerthError("A callback cannot call its own client.", remedy=remedy)
        call = _Call(lambda: work(self._client))
        try:
            if not self._send(call.start):
                raise closed_error()
            return call.result()
        except BaseException:
            self._send(call.cancel)  # After Ctrl-C, don't leave it running.
            raise

    def stop(self) -> None:
        with self._lock:
            if self._is_open:
                self._is_open = False
                self._loop.call_soon_threadsafe(self._stopping.set)
        # The client's finalizer may run on the loop's own thread, which can't join itself.
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _send(self, callback: Callable[[], None]) -> bool:
        """Have the loop run the callback, and return False if it has been stopped."""
        with self._lock:
            if self._is_open:
                self._loop.call_soon_threadsafe(callback)
            return self._is_open

    def _run_loop(self) -> None:
        async def until_stopped() -> None:
            async with self._client:
                await self._stopping.wait()
                await cancel_all(*asyncio.all_tasks() - {asyncio.current_task()})

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_stopped())


def _blocking_call(
    method: Callable[Concatenate[Client, P], Awaitable[T]],
) -> Callable[Concatenate[BlockingClient, P], T]:
    """Wrap a coroutine method of `Client` as a method that blocks."""

    @functools.wraps(method)
    def call(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._loop_thread().run(lambda client: method(client, *args, **kwargs))

    return call


def _blocking_stream(
    method: Callable[Concatenate[Client, P], AsyncIterator[T]],
) -> Callable[Concatenate[BlockingClient, P], Iterator[T]]:
    """Wrap an async generator method of `Client` as a plain generator."""

    @functools.wraps(method)
    def stream(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        # If the caller stops early, the event loop closes the abandoned async generator.
        async def begin(client: Client) -> AsyncIterator[T]:
            return method(client, *args, **kwargs)

        thread = self._loop_thread()
        items = thread.run(begin)
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield thread.run(lambda _: anext(items))

    return stream


class BlockingClient:
    """Has the methods of `Client`, without `await`: for scripts, threads and notebooks.

    Streams are iterators. Use it as `with BlockingClient() as berth:`, or let it close when it is
    garbage-collected.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None) -> None:
        self.server = Client(server).server
        self._token, self._is_open, self._lock = token, True, threading.Lock()
        self._threads_by_pid: dict[int, _LoopThread] = {}  # A forked child needs its own.
        weakref.finalize(self, _stop_own_thread, self._threads_by_pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Calls in other threads raise BerthError, and jobs carry on."""
        with self._lock:
            self._is_open = False
        _stop_own_thread(self._threads_by_pid)

    submit = _blocking_call(Client.submit)
    upload = _blocking_call(Client.upload)
    check = _blocking_call(Client.check)
    nodes = _blocking_call(Client.nodes)
    get = _blocking_call(Client.get)
    cancel = _blocking_call(Client.cancel)
    release = _blocking_call(Client.release)
    cancel_matching = _blocking_call(Client.cancel_matching)
    rerun = _blocking_call(Client.rerun)
    set_priority = _blocking_call(Client.set_priority)
    usage = _blocking_call(Client.usage)
    advice = _blocking_call(Client.advice)
    explain = _blocking_call(Client.explain)
    executors = _blocking_call(Client.executors)
    ui = _blocking_call(Client.ui)
    queues = _blocking_call(Client.queues)
    pause = _blocking_call(Client.pause)
    resume = _blocking_call(Client.resume)
    clusters = _blocking_call(Client.clusters)
    drain = _blocking_call(Client.drain)
    resume_cluster = _blocking_call(Client.resume_cluster)
    declare_lost = _blocking_call(Client.declare_lost)
    apply_schedule = _blocking_call(Client.apply_schedule)
    schedule = _blocking_call(Client.schedule)
    pause_schedule = _blocking_call(Client.pause_schedule)
    resume_schedule = _blocking_call(Client.resume_schedule)
    run_schedule = _blocking_call(Client.run_schedule)
    backfill = _blocking_call(Client.backfill)
    delete_schedule = _blocking_call(Client.delete_schedule)
    wait = _blocking_call(Client.wait)
    jobs = _blocking_stream(Client.jobs)
    schedules = _blocking_stream(Client.schedules)
    slots = _blocking_stream(Client.slots)
    events = _blocking_stream(Client.events)
    logs = _blocking_stream(Client.logs)

    def _loop_thread(self) -> _LoopThread:
        with self._lock:
            if not self._is_open:
                raise closed_error()
            if (pid := os.getpid()) not in self._threads_by_pid:
                self._threads_by_pid[pid] = _LoopThread(Client(self.server, token=self._token))
            return self._threads_by_pid[pid]


def _stop_own_thread(threads_by_pid: dict[int, _LoopThread]) -> None:
    if thread := threads_by_pid.get(os.getpid()):
        thread.stop()
