"""Durable submissions of jobs that all differ, against a handler that only commits."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from statistics import median

from benchmarks import load
from benchmarks.load import Server
from benchmarks.results import Row
from tests.support.postgres import new_database, own_postgres
from tests.support.shared import ROOT

_ROUNDS = 5
_BASELINE = "A bare handler that commits each body"
# One job runs for ever, and so the others stay queued.
_QUEUE_ONLY = {"backend": "simulated", "placement": "off", "maxRunning": 1}
_FLAGS = ("--cluster", ROOT / "examples/placement/cluster.yaml", "--job-seconds", 86400)


async def submissions(short: bool) -> list[Row]:
    count = 500 if short else 4000
    async with _bare_handler() as bare, load.berth(_QUEUE_ONLY, *_FLAGS) as server:
        usual = await _compare("Durable submissions, SQLite", server, bare, count, at_least=1)
    with own_postgres() as postgres:
        config = _QUEUE_ONLY | {"database": await new_database(postgres.url)}
        async with _bare_handler() as bare, load.berth(config, *_FLAGS) as server:
            shared = await _compare("Durable submissions, PostgreSQL", server, bare, count)
    return [usual, shared]


async def _compare(
    work: str,
    server: Server,
    bare: Server,
    count: int,
    *,
    at_least: float | None = None,
) -> Row:
    ours, theirs, acknowledged, used = [], [], [], server.cpu_seconds
    for start in range(0, count * _ROUNDS, count):
        bodies = [load.job(index, shapes=sys.maxsize) for index in range(start, start + count)]
        began = time.perf_counter()
        await bare.submit(bodies)
        between = time.perf_counter()
        acknowledged += await server.submit(bodies)
        ours.append(count / (time.perf_counter() - between))
        theirs.append(count / (between - began))
    details = {"server ms a job": (server.cpu_seconds - used) * 1000 / len(acknowledged)}
    load.require_same(acknowledged, await server.ids(), "listed")
    return Row(work, "jobs/s", median(ours), _BASELINE, median(theirs), at_least, details=details)


@contextlib.asynccontextmanager
async def _bare_handler() -> AsyncIterator[Server]:
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        command = sys.executable, "-m", "benchmarks.bare_handler", f"{folder}/bare.db"
        process = await asyncio.create_subprocess_exec(
            *command, cwd=ROOT, stdout=asyncio.subprocess.PIPE
        )
        try:
            assert process.stdout
            url = (await process.stdout.readline()).decode().strip()
            async with load.connected(process.pid, url) as server:
                yield server
        finally:
            process.kill()
            await process.wait()
