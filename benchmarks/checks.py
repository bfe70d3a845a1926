"""Small jobs' submissions and launches, on an idle server and beside large checks."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from statistics import median, quantiles

import aiohttp
import orjson

from benchmarks import fleet, load
from benchmarks.cluster import AT_ONCE, Namespace, api_server
from benchmarks.jobs import unlike
from benchmarks.load import Json, Server
from benchmarks.results import Row, WrongResult
from orchestrator.plan.model import JOB_ID_LABEL
from tests.simulator.objects import spread

CHECKERS = 8
_MOST_MS_MORE = 100
_SECONDS_BETWEEN_PROBES = 0.02


@dataclass
class Times:
    """In milliseconds."""

    submissions: list[float] = field(default_factory=list)
    launches: list[float] = field(default_factory=list)


async def beside_checks(short: bool) -> list[Row]:
    nodes, executors, rounds, probes = (100, 150, 1, 20) if short else (1000, 1500, 5, 100)
    async with api_server() as plane:
        await load.in_parallel(plane.create, fleet.nodes(nodes), AT_ONCE)
        namespace = await Namespace.create(plane)
        async with (
            namespace.berth("operator", placement="enforce") as server,
            _watching(namespace) as launches,
        ):
            prober, checkers = Prober(server, launches), Checkers(server, executors)
            idle, loaded = Times(), Times()
            await prober.measure(Times(), 5)  # The first waits for the server's watches.
            for _ in range(rounds):
                await prober.measure(idle, probes)
                async with checkers.running():
                    await prober.measure(loaded, probes)
    beside = f"beside {CHECKERS} checks of {executors:,} spread executors, p99"
    return [
        _row(f"A submission {beside}", loaded.submissions, idle.submissions, checkers.details),
        _row(f"A launch {beside}", loaded.launches, idle.launches, {}),
    ]


def _row(work: str, loaded: list[float], idle: list[float], details: dict[str, float]) -> Row:
    ours, theirs = (quantiles(it, n=100, method="inclusive")[-1] for it in (loaded, idle))
    return Row(
        work,
        "ms",
        ours,
        "On an idle server",
        theirs,
        at_most=_MOST_MS_MORE,
        is_difference=True,
        details={"median ms": median(loaded), "idle median ms": median(idle), **details},
    )


@contextlib.asynccontextmanager
async def _watching(namespace: Namespace) -> AsyncIterator[dict[str, asyncio.Future[float]]]:
    """Yield when a watch shows each job's SparkApplication, by the job's id."""
    seen: dict[str, asyncio.Future[float]] = defaultdict(asyncio.Future)
    path = namespace.path("sparkapplications")
    async with namespace.plane.session.get(
        path, params={"watch": "true"}, timeout=aiohttp.ClientTimeout()
    ) as response:

        async def follow() -> None:
            async for line in response.content:
                now, event = time.perf_counter(), orjson.loads(line)
                if event["type"] == "ADDED":
                    seen[event["object"]["metadata"]["labels"][JOB_ID_LABEL]].set_result(now)

        async with asyncio.TaskGroup() as tasks:
            following = tasks.create_task(follow())
            yield seen
            following.cancel()


class Prober:
    """Submits unlike jobs, one at a time, and times each from its request."""

    def __init__(self, server: Server, launches: dict[str, asyncio.Future[float]]) -> None:
        self._server, self._launches = server, launches
        self._bodies = map(unlike, itertools.count())

    async def measure(self, times: Times, count: int) -> None:
        for body in itertools.islice(self._bodies, count):
            began = time.perf_counter()
            answer = await load.post(self._server.session, "/v1/jobs", body)
            times.submissions.append((time.perf_counter() - began) * 1000)
            job_id = orjson.loads(answer)["id"]
            try:
                launched = await asyncio.wait_for(self._launches[job_id], load.PATIENCE_SECONDS)
            except TimeoutError:
                raise WrongResult(f"The job {job_id} was never launched.") from None
            times.launches.append((launched - began) * 1000)
            await asyncio.sleep(_SECONDS_BETWEEN_PROBES)


class Checkers:
    """Clients that each send one large check after another, no two of them equal."""

    def __init__(self, server: Server, executors: int) -> None:
        self._server, self._cases = server, _cases(executors)
        self._seconds: list[float] = []

    @property
    def details(self) -> dict[str, float]:
        return {
            "checks answered": len(self._seconds),
            "median s a check": median(self._seconds),
            "longest s a check": max(self._seconds),
        }

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep checking while the block lasts, and then wait for the last answers."""
        done = asyncio.Event()

        async def keep_checking() -> None:
            while not done.is_set():
                await self._check(*next(self._cases))

        clients = asyncio.gather(*(keep_checking() for _ in range(CHECKERS)))
        try:
            yield
        finally:
            done.set()
            await clients

    async def _check(self, job: Json, verdict: str) -> None:
        began = time.perf_counter()
        async with self._server.session.post("/v1/check", json=job) as response:
            report = await response.json()
        self._seconds.append(time.perf_counter() - began)
        if report.get("verdict") != verdict:
            raise WrongResult(f"{job['name']} should be `{verdict}`: {str(report)[:500]}")
        if verdict == "never" and "makes the verdict" not in report["reasons"][0]["remedy"]:
            raise WrongResult(f"{job['name']} has no remedy: {report['reasons']}")


def _cases(executors: int) -> Iterator[tuple[Json, str]]:
    """Yield jobs with their verdicts. Half of them fit, and the others need a search for a remedy.

    There are fewer nodes than executors, and none has room for two of 25 cores, or one of 200 GiB.
    """
    kinds: list[tuple[Json, str]] = [
        ({"cores": 2}, "fits"),
        ({"cores": 25, "minInstances": executors}, "never"),
        ({"cores": 4, "minInstances": executors}, "fits"),
        ({"cores": 2, "memory": "200g"}, "never"),
    ]
    for index, (size, verdict) in enumerate(itertools.cycle(kinds)):
        labels = {"pipeline": f"large-{index}"}
        executor = {"instances": executors, "memory": f"{4096 + index % 4096}m", **size}
        executor["podTemplate"] = {"spec": {"topologySpreadConstraints": spread(labels)}}
        job = {"name": f"large-{index}", "main": "local:///opt/app/etl.py", "labels": labels}
        yield job | {"executor": executor}, verdict
