"""What it costs a server to follow thousands of running drivers, on a stand-in cluster."""

from __future__ import annotations

import asyncio
import contextlib
import math
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from benchmarks import load
from benchmarks.jobs import unlike
from benchmarks.load import Server
from benchmarks.results import Row, WrongResult
from benchmarks.stand_in import api_server, spark
from orchestrator.timing import cancel_all
from tests.support.postgres import own_postgres, psql

_EXECUTORS = 10
_DRIVERS_A_NODE = 5
_FOLLOWED = 10
_LOOK_SECONDS = 0.2
_SAVING_SECONDS = 60
_READERS = 16


@dataclass(frozen=True)
class _StandInCluster:
    process: asyncio.subprocess.Process
    kubeconfig: Path

    async def stop_printing(self) -> dict[str, int]:
        """Return how many lines each job has printed."""
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(b"\n")
        printed: dict[str, int] = orjson.loads(await self.process.stdout.readline())
        return printed


@contextlib.asynccontextmanager
async def _stand_in_cluster(nodes: int) -> AsyncIterator[_StandInCluster]:
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        kubeconfig, pipe = Path(folder, "kubeconfig"), asyncio.subprocess.PIPE
        command = sys.executable, "-m", api_server.__name__, kubeconfig, str(nodes)
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=2**24
        )
        try:
            assert process.stdout
            await process.stdout.readline()
            yield _StandInCluster(process, kubeconfig)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()


async def drivers(short: bool) -> list[Row]:
    return await (_measure(count=60, seconds=3) if short else _measure(count=5000, seconds=40))


async def _measure(count: int, seconds: float) -> list[Row]:
    with own_postgres() as database:  # On SQLite, no lease can be lost.
        async with (
            _stand_in_cluster(count // _DRIVERS_A_NODE) as cluster,
            load.berth(
                {"backend": "direct"},
                "--kubeconfig",
                cluster.kubeconfig,
                "--database",
                database.url,
            ) as server,
        ):
            began = time.monotonic()
            ids = await server.submit(map(_job, range(count)))
            await _all_running(server, ids)
            details = {"seconds until all ran": time.monotonic() - began}
            share, lags = await _steady(server, ids, seconds)
            printed = await cluster.stop_printing()
            load.require_same(ids, printed, "on the cluster")
            await load.in_parallel(lambda it: _require_log(server, *it), printed.items(), _READERS)
            load.require_same(ids, await server.ids("running"), "running")
            megabytes = await asyncio.to_thread(_peak_megabytes, server.process.pid)
            terms = int(await asyncio.to_thread(psql, database.url, "SELECT epoch FROM ledger"))
    details["lines"] = sum(printed.values())
    work = (
        f"{count:,} drivers that each print a line a second, with {count * _EXECUTORS:,} executors"
    )
    return [
        Row(work, "% of a core", share * 100, at_most=100, details=details),
        Row("The server's peak memory, from its start", "MB", megabytes, at_most=1000),
        Row("Times that it lost the lease", "times", terms - 1, at_most=0),
        *(Row(f"From printing a line to {it}, p99", "ms", _p99(lags[it]) * 1000) for it in lags),
    ]


def _job(index: int) -> bytes:
    job = orjson.loads(unlike(index))
    job["spec"]["executor"]["instances"] = _EXECUTORS
    return orjson.dumps(job)


async def _all_running(server: Server, ids: Sequence[str]) -> None:
    """Return once the server has seen every executor run, and has begun to save every log."""

    async def wait_for(job_id: str) -> None:
        while not await _is_running(server, job_id):  # noqa: ASYNC110
            await asyncio.sleep(1)

    await load.in_parallel(wait_for, ids, _READERS)


async def _is_running(server: Server, job_id: str) -> bool:
    job = orjson.loads(await _get(server, f"/v1/jobs/{job_id}"))
    if job["state"] not in ("queued", "starting", "running"):
        raise WrongResult(f"The job {job_id} is {job['state']}: {job['reason']}")
    has_executors = (job.get("executors") or {}).get("running") == _EXECUTORS
    return has_executors and bool(await _get(server, f"/v1/jobs/{job_id}/logs?tail=1"))


async def _steady(
    server: Server, ids: Sequence[str], seconds: float
) -> tuple[float, dict[str, list[float]]]:
    """Return the server's share of a core, and the lags of lines, in seconds."""
    followed, others = list[float](), list[float]()
    tasks = [asyncio.create_task(_follow(server, each, followed)) for each in ids[:_FOLLOWED]]
    tasks.append(asyncio.create_task(_look_at_ends(server, ids[_FOLLOWED:], others)))
    try:
        share = await server.share_of_a_core(seconds)
        for task in filter(asyncio.Task.done, tasks):
            task.result()
    finally:
        await cancel_all(*tasks)
    return share, {"a client that follows the log": followed, "the store, if none does": others}


async def _follow(server: Server, job_id: str, lags: list[float]) -> None:
    path = f"/v1/jobs/{job_id}/logs?follow=true"
    async with server.session.get(path, raise_for_status=True) as response:
        began = time.time()
        async for line in response.content:
            if (printed_at := spark.parse_line(line)[2]) > began:
                lags.append(time.time() - printed_at)


async def _look_at_ends(server: Server, ids: Sequence[str], lags: list[float]) -> None:
    """Note, for one job after another, the age of its oldest line that is not saved."""
    while True:
        end = await _get(server, f"/v1/jobs/{random.choice(ids)}/logs?tail=300")
        last_saved = spark.parse_line(end.split(b"\n")[-2])[2]
        lags.append(max(0, time.time() - (last_saved + 1)))
        await asyncio.sleep(_LOOK_SECONDS)


async def _require_log(server: Server, job_id: str, count: int) -> None:
    give_up, path = time.monotonic() + _SAVING_SECONDS, f"/v1/jobs/{job_id}/logs"
    while (log := await _get(server, path)).count(b"\n") < count and time.monotonic() < give_up:  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_SECONDS)
    lines = log.splitlines(keepends=True)
    if len(lines) != count:
        raise WrongResult(f"The job {job_id} printed {count} lines, and its log has {len(lines)}.")
    for number, line in enumerate(lines):
        if line != spark.line(job_id, number, spark.parse_line(line)[2]):
            raise WrongResult(f"Line {number} of the job {job_id} is {line!r}.")


async def _get(server: Server, path: str) -> bytes:
    async with server.session.get(path, raise_for_status=True) as response:
        return await response.read()


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _p99(values: Sequence[float]) -> float:
    return sorted(values)[len(values) * 99 // 100] if values else math.nan
