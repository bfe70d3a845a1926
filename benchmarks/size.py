"""What a server's work costs at ten times the usual size."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass

from benchmarks import load
from benchmarks.cluster import AT_ONCE, Namespace, api_server
from benchmarks.events import start_jobs
from benchmarks.load import Server
from benchmarks.results import Row, WrongResult

_QUEUED_FOR_EACH_LIVE = 10
_PAGES: tuple[dict[str, str], ...] = (
    {},
    {"state": "queued"},
    {"state": "running"},
    {"state": "queued,running"},
    {"state": "running", "queue": "default"},
    {"cursor": "150"},
)


@dataclass(frozen=True)
class Costs:
    milliseconds: dict[str, float]  # Of the server's CPU time.
    megabytes: float
    idle_percent: float


async def size(short: bool) -> list[Row]:
    live, sample, idle_seconds = (50, 50, 3) if short else (1000, 1000, 60)
    usual = await _costs(live, sample, idle_seconds=1)
    large = await _costs(live * 10, sample, idle_seconds)
    rows = [
        Row(f"{work}, {_size(live * 10)}", "CPU ms", ms, _size(live), theirs, at_most=1.5)
        for (work, ms), theirs in zip(
            large.milliseconds.items(), usual.milliseconds.values(), strict=True
        )
    ]
    return [
        *rows,
        Row("The server's memory at that size", "MB", large.megabytes, at_most=500),
        Row("Idle at that size", "% of a core", large.idle_percent, at_most=1),
    ]


def _size(live: int) -> str:
    return f"{live * _QUEUED_FOR_EACH_LIVE:,} queued and {live:,} live"


async def _costs(live: int, sample: int, idle_seconds: float) -> Costs:
    async with api_server() as plane:
        namespace = await Namespace.create(plane)
        async with namespace.berth("operator", maxRunning=live) as server:
            running = await start_jobs(namespace, server, live)
            queued = await server.submit(map(load.job, range(live * _QUEUED_FOR_EACH_LIVE)))
            await server.quiet()
            idle = await server.share_of_a_core(idle_seconds)

            async def submit() -> None:
                queued.extend(await server.submit(map(load.job, range(sample * 5))))

            ending = dict(list(running.items())[:sample])
            costs = {
                "A submission": await _cost(server, submit(), sample * 5),
                "A list page": await _cost(server, _list(server, sample), sample * len(_PAGES)),
                "An end and an admission": await _cost(
                    server, _end(namespace, ending.values()), sample
                ),
            }
            megabytes = server.megabytes
            load.require_same([*running, *queued], await server.ids(), "listed")
            load.require_same(ending, await server.ids_once_there_are(sample, "succeeded"), "done")
            if len(found := await server.ids_once_there_are(live, "starting,running")) != live:
                raise WrongResult(f"{len(found)} jobs are live, and `maxRunning` is {live}.")
    return Costs(costs, megabytes, idle * 100)


async def _cost(server: Server, work: Awaitable[None], count: int) -> float:
    used = server.cpu_seconds
    await work
    await server.quiet()
    return (server.cpu_seconds - used) * 1000 / count


async def _list(server: Server, rounds: int) -> None:
    for query in _PAGES * rounds:
        await server.page(**query, limit="50")


async def _end(namespace: Namespace, applications: Iterable[str]) -> None:
    await load.in_parallel(lambda it: namespace.set_state(it, "COMPLETED"), applications, AT_ONCE)
