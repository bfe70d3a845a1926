"""A filtered page of jobs, over HTTP, against the same page with a tenth as many jobs stored."""

from __future__ import annotations

import asyncio
import itertools
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import NamedTuple

from benchmarks import load
from benchmarks.results import Row, WrongResult
from orchestrator.records import JobRecord
from orchestrator.status import State
from orchestrator.store import Store
from tests.support.postgres import new_database, own_postgres, psql

_PAGE, _ROUNDS, _WRITES_AT_ONCE = 100, 15, 2000
_BACKFILL = range(500, 530)  # Thirty jobs, far behind all the others.
_START, _INTERVAL = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=1) / 2000
_QUEUES = ("etl", "adhoc", "ml")
_CONFIG = {"queues": dict.fromkeys(_QUEUES), "retention": "3650d"}


class _Job(NamedTuple):
    name: str
    user: str
    team: str
    queue: str
    state: State
    time: datetime


def _job(number: int) -> _Job:
    name = f"backfill-{number}" if number in _BACKFILL else f"report-{number % 499}"
    state = State.FAILED if number % 11 == 0 else State.SUCCEEDED
    user, team, queue = f"user-{number % 37}", f"team-{number % 7}", _QUEUES[number % 3]
    return _Job(name, user, team, queue, state, _START + number * _INTERVAL)


_SINCE, _UNTIL = _job(1000).time, _job(1900).time
_FILTERS: dict[str, tuple[dict[str, str], Callable[[_Job], bool]]] = {
    "name": ({"name": "report-7"}, lambda job: job.name == "report-7"),
    "glob of many": ({"name": "report-1*"}, lambda job: job.name.startswith("report-1")),
    "glob of few, old": ({"name": "backfill-*"}, lambda job: job.name.startswith("backfill-")),
    "glob with no prefix": ({"name": "*fill*"}, lambda job: "fill" in job.name),
    "user": ({"user": "user-5"}, lambda job: job.user == "user-5"),
    "no such user": ({"user": "nobody"}, lambda _: False),
    "label": ({"label": "team=team-3"}, lambda job: job.team == "team-3"),
    "old hours": (
        {"since": _SINCE.isoformat(), "until": _UNTIL.isoformat()},
        lambda job: _SINCE <= job.time < _UNTIL,
    ),
    "label, queue and state": (
        {"label": "team=team-3", "queue": "etl", "state": "failed"},
        lambda job: (job.team, job.queue, job.state) == ("team-3", "etl", State.FAILED),
    ),
    "user and old time": (
        {"user": "user-5", "until": _UNTIL.isoformat()},
        lambda job: job.user == "user-5" and job.time < _UNTIL,
    ),
}


async def search(short: bool) -> list[Row]:
    sizes = (2000, 20_000) if short else (100_000, 1_000_000)
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        rows = [await _compare("SQLite", {it: f"sqlite:///{folder}/{it}.db" for it in sizes})]
    if not short:
        with own_postgres() as postgres:
            urls = {size: await new_database(postgres.url) for size in sizes}
            rows.append(await _compare("PostgreSQL", urls))
    return rows


async def _compare(kind: str, url_by_size: dict[int, str]) -> Row:
    """Return the filter whose cost grows most. Every filter's ratio is in the details."""
    for size, url in url_by_size.items():
        await _fill(url, size)
    (few, few_url), (many, many_url) = url_by_size.items()
    costs = {}
    async with (
        load.berth(_CONFIG | {"database": few_url}) as small,
        load.berth(_CONFIG | {"database": many_url}) as large,
    ):
        for name, (query, matches) in _FILTERS.items():
            for server, size in ((small, few), (large, many)):
                wanted = (number for number in range(size, 0, -1) if matches(_job(number)))
                found = [job["number"] for job in (await _page(server, query))[1]]
                if found != list(itertools.islice(wanted, _PAGE)):
                    raise WrongResult(f"The filter `{name}` found the wrong jobs among {size:,}.")
            times = [[(await _page(it, query))[0] for it in (small, large)] for _ in range(_ROUNDS)]
            costs[name] = [median(each) for each in zip(*times, strict=True)]
    ratios = {name: at_many / at_few for name, (at_few, at_many) in costs.items()}
    at_few, at_many = costs[worst := max(ratios, key=ratios.__getitem__)]
    work = f"A filtered page at {many:,} jobs, {kind}: the worst of {len(ratios)} filters, {worst}"
    details = ratios | {f"{name}, ms": cost for name, (_, cost) in costs.items()}
    return Row(work, "ms", at_many, f"The same at {few:,}", at_few, at_most=2, details=details)


async def _page(server: load.Server, query: dict[str, str]) -> tuple[float, list[dict[str, int]]]:
    began = time.perf_counter()
    page = await server.page(**query | {"limit": str(_PAGE)})
    return (time.perf_counter() - began) * 1000, page["items"]


async def _fill(url: str, size: int) -> None:
    async with Store.open(url) as store:
        for start in range(1, size + 1, _WRITES_AT_ONCE):
            numbers = range(start, min(start + _WRITES_AT_ONCE, size + 1))
            await asyncio.gather(*(store.enqueue_job(_record(it), "{}") for it in numbers))
    if url.startswith("postgres"):  # As autovacuum would have, over the days that these jobs span.
        await asyncio.to_thread(psql, url, "VACUUM ANALYZE")


def _record(number: int) -> JobRecord:
    job = _job(number)
    return JobRecord(
        id=f"j{number}",
        number=0,
        name=job.name,
        user=job.user,
        queue=job.queue,
        priority=0,
        labels={"team": job.team, "day": f"{job.time:%Y-%m-%d}"},
        private_args=("--day", f"{job.time:%Y-%m-%d}"),
        state=job.state,
        submitted_at=job.time,
        finished_at=job.time,
    )
