"""Durable submissions of jobs that all differ, against a handler that only commits."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from statistics import median

import orjson

from benchmarks import fleet, load
from benchmarks.jobs import unlike
from benchmarks.load import Server
from benchmarks.results import Row
from tests.support.postgres import new_database, own_postgres
from tests.support.shared import ROOT

_ROUNDS = 5
_BASELINE = "A bare handler that commits each body"
_NODES = 1000


async def submissions(short: bool) -> list[Row]:
    count = 200 if short else 2000
    async with _bare_handler() as bare, _queue_only() as server:
        work = f"Durable submissions of unlike jobs, each checked on {_NODES:,} nodes"
        usual = await _compare(work, server, bare, count, at_least=0.4)
    async with _bare_handler() as bare, _queue_only(placement="off") as server:
        unchecked = await _compare("The same, with `placement: off`", server, bare, count)
    with own_postgres() as postgres:
        database = await new_database(postgres.url)
        async with _bare_handler() as bare, _queue_only(database=database) as server:
            shared = await _compare("The same, checked, on PostgreSQL", server, bare, count)
    return [usual, unchecked, shared]


@contextlib.asynccontextmanager
async def _queue_only(**settings: str) -> AsyncIterator[Server]:
    """One job runs for ever, and so the others stay queued."""
    config = {"backend": "simulated", "maxRunning": 1, **settings}
    with tempfile.NamedTemporaryFile(suffix=".json", buffering=0) as snapshot:
        snapshot.write(orjson.dumps({"kind": "List", "items": fleet.nodes(_NODES)}))
        async with load.berth(config, "--cluster", snapshot.name, "--job-seconds", 86400) as server:
            yield server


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
        bodies = list(map(unlike, range(start, start + count)))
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
