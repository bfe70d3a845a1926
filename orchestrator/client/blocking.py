"""The client for plain code. It runs the asyncio one in a thread, and adds no logic to it."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import os
import threading
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Concatenate, ParamSpec, Self, TypeVar

from orchestrator.client.asynchronous import Client
from orchestrator.errors import BerthError
from orchestrator.timing import cancel_all

P = ParamSpec("P")
T = TypeVar("T")


class _Worker:
    """A thread with an event loop and a client of its own, which any other thread may use."""

    def __init__(self, client: Client) -> None:
        self._client, self._loop = client, asyncio.new_event_loop()
        self._stopping, self._is_open, self._lock = asyncio.Event(), True, threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="berth-client", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        async def start() -> T:
            return await work(self._client)

        if threading.current_thread() is self._thread:
            remedy = "Call it once the upload has returned."
            raise BerthError("A callback cannot call its own client.", remedy=remedy)
        with self._lock:
            if not self._is_open:
                raise _closed()
            future = asyncio.run_coroutine_threadsafe(start(), self._loop)
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            raise _closed() from None
        finally:
            future.cancel()  # After Ctrl-C, the call must not go on unseen.

    def stop(self) -> None:
        with self._lock:
            if self._is_open:
                self._is_open = False
                self._loop.call_soon_threadsafe(self._stopping.set)
        if threading.current_thread() is not self._thread:  # Garbage is collected on any thread.
            self._thread.join()

    def _serve(self) -> None:
        async def until_stopped() -> None:
            async with self._client:
                await self._stopping.wait()
                await cancel_all(*asyncio.all_tasks() - {asyncio.current_task()})

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_stopped())


def _call(
    method: Callable[Concatenate[Client, P], Awaitable[T]],
) -> Callable[Concatenate[BlockingClient, P], T]:
    @functools.wraps(method)
    def call(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._worker().run(lambda client: method(client, *args, **kwargs))

    return call


def _stream(
    method: Callable[Concatenate[Client, P], AsyncIterator[T]],
) -> Callable[Concatenate[BlockingClient, P], Iterator[T]]:
    @functools.wraps(method)
    def stream(self: BlockingClient, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        """The loop closes a stream that is left early, as it does any async generator."""

        async def begin(client: Client) -> AsyncIterator[T]:
            return method(client, *args, **kwargs)

        worker = self._worker()
        items = worker.run(begin)
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield worker.run(lambda _: anext(items))

    return stream


class BlockingClient:
    """`Client` with no `await`: for scripts, threads and notebooks. Streams are iterators.

    Use it as `with BlockingClient() as berth:`, or leave it to close when it is collected.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None) -> None:
        self.server = Client(server).server
        self._token, self._is_open, self._lock = token, True, threading.Lock()
        self._workers_by_pid: dict[int, _Worker] = {}  # A fork has none of its parent's threads.
        weakref.finalize(self, _stop, self._workers_by_pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the calls that other threads are in, with a BerthError. Jobs carry on."""
        with self._lock:
            self._is_open = False
        _stop(self._workers_by_pid)

    submit = _call(Client.submit)
    upload = _call(Client.upload)
    check = _call(Client.check)
    get = _call(Client.get)
    cancel = _call(Client.cancel)
    wait = _call(Client.wait)
    jobs = _stream(Client.jobs)
    events = _stream(Client.events)
    logs = _stream(Client.logs)

    def _worker(self) -> _Worker:
        with self._lock:
            if not self._is_open:
                raise _closed()
            if (pid := os.getpid()) not in self._workers_by_pid:
                self._workers_by_pid[pid] = _Worker(Client(self.server, token=self._token))
            return self._workers_by_pid[pid]


def _stop(workers_by_pid: dict[int, _Worker]) -> None:
    if worker := workers_by_pid.get(os.getpid()):
        worker.stop()


def _closed() -> BerthError:
    return BerthError("This client is closed.", remedy="Make a new BlockingClient.")
