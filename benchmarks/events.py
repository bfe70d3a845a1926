"""From a change on the API server to its event at a client, beside a bare watch of that change."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from statistics import median, quantiles

import aiohttp
import orjson

from benchmarks import load
from benchmarks.cluster import AT_ONCE, Namespace, api_server
from benchmarks.load import Server
from benchmarks.results import Row, WrongResult
from orchestrator.timing import cancel_all

_CHANGES_A_SECOND = 100
_LAST_EVENT_SECONDS = 60
_STATES = ("SUSPENDED", "RUNNING")  # Each moves the job to another state, and so is an event.
_JOB_STATES = ("starting", "running")

Moments = dict[str, list[float]]  # By application.


async def events(short: bool) -> list[Row]:
    live, streams, changes = (500, 50, 300) if short else (5000, 500, 3000)
    async with api_server() as plane:
        namespace = await Namespace.create(plane)
        async with namespace.berth("operator") as server:
            names = await start_jobs(namespace, server, live)
            followed = dict(list(names.items())[:streams])
            used, began = server.cpu_seconds, time.perf_counter()
            sent, watched, streamed = await _measure(namespace, server, followed, changes)
            share = (server.cpu_seconds - used) / (time.perf_counter() - began)
    ours, theirs = _milliseconds(sent, streamed), _milliseconds(sent, watched)
    details = {"median ms": median(ours), "worst ms": max(ours), "server % of a core": share * 100}
    work = f"Change to event, p99: {live:,} live jobs, {streams} streams"
    p99 = (quantiles(each, n=100)[-1] for each in (ours, theirs))
    return [Row(work, "ms", next(p99), "A bare watch", next(p99), None, 50, True, details)]


async def start_jobs(namespace: Namespace, server: Server, count: int) -> dict[str, str]:
    """Return each running job's application, by its id."""
    await server.submit(map(load.job, range(count)))
    await namespace.holds(count, "sparkapplications")
    names = dict(await namespace.names_by_job("sparkapplications"))
    await load.in_parallel(lambda it: namespace.set_state(it, "RUNNING"), names.values(), AT_ONCE)
    await server.quiet()
    load.require_same(names, await server.ids_once_there_are(count, "running"), "running")
    return names


async def _measure(
    namespace: Namespace, server: Server, followed: dict[str, str], changes: int
) -> tuple[Moments, Moments, Moments]:
    sent: Moments = defaultdict(list)
    watched: Moments = defaultdict(list)
    streamed: Moments = defaultdict(list)
    path, session = namespace.path("sparkapplications"), namespace.plane.session
    now = (await namespace.plane.request("GET", f"{path}?limit=1"))["metadata"]["resourceVersion"]

    def on_watch(line: bytes) -> None:
        watched[orjson.loads(line)["object"]["metadata"]["name"]].append(time.perf_counter())

    def on_event(line: bytes) -> None:
        if line.startswith(b"data:") and (event := orjson.loads(line[5:]))["state"] in _JOB_STATES:
            streamed[followed[event["jobId"]]].append(time.perf_counter())

    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(
            _reading(session, f"{path}?watch=true&resourceVersion={now}", on_watch)
        )
        for job_id in followed:
            await stack.enter_async_context(
                _reading(server.session, f"/v1/jobs/{job_id}/events", on_event)
            )
        await server.quiet()
        streamed.clear()  # That was their history.
        await _change(namespace, list(followed.values()), changes, sent)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_EVENT_SECONDS):
                while min(map(_total, (watched, streamed))) < changes:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
    return sent, watched, streamed


async def _change(namespace: Namespace, names: Sequence[str], count: int, sent: Moments) -> None:
    """Keep to the clock, however long the answers take."""
    began = time.perf_counter()
    async with asyncio.TaskGroup() as calls:
        for index in range(count):
            await asyncio.sleep(began + index / _CHANGES_A_SECOND - time.perf_counter())
            lap, place = divmod(index, len(names))
            sent[names[place]].append(time.perf_counter())
            calls.create_task(namespace.set_state(names[place], _STATES[lap % 2]))


@contextlib.asynccontextmanager
async def _reading(
    session: aiohttp.ClientSession, path: str, on_line: Callable[[bytes], None]
) -> AsyncIterator[None]:
    async with session.get(path, timeout=aiohttp.ClientTimeout(), raise_for_status=True) as stream:

        async def read() -> None:
            async for line in stream.content:
                on_line(line)

        reader = asyncio.create_task(read())
        try:
            yield
        finally:
            await cancel_all(reader)


def _total(moments: Moments) -> int:
    return sum(map(len, moments.values()))


def _milliseconds(sent: Moments, seen: Moments) -> list[float]:
    if any(len(seen[name]) != len(times) for name, times in sent.items()):
        raise WrongResult(f"{_total(sent)} changes gave {_total(seen)} events.")
    pairs = (pair for name in sent for pair in zip(sent[name], seen[name], strict=True))
    return [(arrived - left) * 1000 for left, arrived in pairs]
