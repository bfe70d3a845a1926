"""The jobs that the benchmarks submit, a real server to take them, and clients to send them."""

from __future__ import annotations

import asyncio
import contextlib
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import orjson
import psutil

from benchmarks.results import WrongResult
from tests.support.servers import server_process

T = TypeVar("T")
Json = dict[str, Any]

CLIENTS = 64
_SHAPES = 30
PATIENCE_SECONDS = 600
PLATFORM = {
    "image": "spark:4.0.0",
    "labels": {"platform": "data"},
    "podTemplate": {"spec": {"tolerations": [{"key": "spark", "operator": "Exists"}]}},
}
_JSON = {"Content-Type": "application/json"}
_QUIET_SHARE = 0.02
_SETTLING_SECONDS = 60


def job(index: int) -> bytes:
    """Each has a name and arguments of its own, and the settings of one of the shapes."""
    shape = index % _SHAPES
    return orjson.dumps(
        {
            "name": f"etl-{index}",
            "main": "local:///opt/app/etl.py",
            "args": ["--partition", str(index)],
            "labels": {"pipeline": f"p{shape}"},
            "env": {"STAGE": "prod"},
            "sparkConf": {"spark.sql.shuffle.partitions": "400"},
            "driver": {"cores": 1, "memory": "1g"},
            "executor": {"instances": 2, "cores": 1 + shape % 2, "memory": f"{1 + shape % 3}g"},
        }
    )


async def in_parallel(
    work: Callable[[T], Awaitable[object]], items: Iterable[T], at_once: int
) -> None:
    left = iter(items)

    async def worker() -> None:
        for item in left:
            await work(item)

    async with asyncio.timeout(PATIENCE_SECONDS):
        await asyncio.gather(*(worker() for _ in range(at_once)))


async def post(session: aiohttp.ClientSession, path: str, body: bytes) -> bytes:
    async with session.post(path, data=body, headers=_JSON) as response:
        answer = await response.read()
    if response.status != 201:
        raise WrongResult(f"POST {path} answered {response.status}: {answer[:500]!r}")
    return answer


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    session: aiohttp.ClientSession

    @property
    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    async def submit(self, bodies: Iterable[bytes]) -> list[str]:
        """Return the ids that were acknowledged."""
        ids = []

        async def one(body: bytes) -> None:
            ids.append(orjson.loads(await post(self.session, "/v1/jobs", body))["id"])

        await in_parallel(one, bodies, CLIENTS)
        return ids

    async def page(self, **query: str) -> Json:
        async with self.session.get("/v1/jobs", params=query, raise_for_status=True) as response:
            page: Json = orjson.loads(await response.read())
        return page

    async def ids(self, state: str = "") -> list[str]:
        found: list[str] = []
        page: Json = {"next": ""}
        while page["next"] is not None:
            page = await self.page(state=state, limit="1000", cursor=page["next"])
            found += (item["id"] for item in page["items"])
        return found

    async def ids_once_there_are(self, count: int, state: str) -> list[str]:
        """A quiet server may only be waiting for a slow cluster, which makes no result wrong."""
        give_up = time.monotonic() + _SETTLING_SECONDS
        while len(found := await self.ids(state)) < count and time.monotonic() < give_up:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        return found

    async def share_of_a_core(self, seconds: float) -> float:
        used, began = self.cpu_seconds, time.perf_counter()
        await asyncio.sleep(seconds)
        return (self.cpu_seconds - used) / (time.perf_counter() - began)

    async def quiet(self) -> None:
        """Return once the server has done all that follows from its load."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while await self.share_of_a_core(1) > _QUIET_SHARE:
                pass


@contextlib.asynccontextmanager
async def connected(pid: int, url: str) -> AsyncIterator[Server]:
    connector, no_limit = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(url, connector=connector, timeout=no_limit) as session:
        yield Server(psutil.Process(pid), session)


@contextlib.asynccontextmanager
async def berth(config: Json, *flags: object) -> AsyncIterator[Server]:
    """Run `berth serve` on loopback, as it is shipped: every commit is flushed to disk."""
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        file = Path(folder, "berth.json")
        await asyncio.to_thread(file.write_bytes, orjson.dumps({"defaults": PLATFORM, **config}))
        async with (
            server_process("--config", file, "--data-dir", folder, *flags) as (process, url),
            connected(process.pid, url) as server,
        ):
            yield server


def require_same(acknowledged: Iterable[str], found: Iterable[str], where: str) -> None:
    wanted, there = sorted(acknowledged), sorted(found)
    if wanted != there:
        lost = len(set(wanted) - set(there))
        raise WrongResult(f"Of {len(wanted)} jobs, {lost} are lost, and {len(there)} are {where}.")
