"""The last output of executors that failed."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import sqlalchemy as sa

from orchestrator.records import JobRecord
from orchestrator.store.database import Database
from orchestrator.store.schema import executor_logs as logs

EXECUTOR_BYTES = 256 * 1024
JOB_BYTES = 8 * 2**20  # Past it, the output that was saved first goes.
_LEAST_BYTES = 4096  # What a short one counts for, so that their number is bounded too.

_OF_JOB = logs.c.job == sa.bindparam("job")
_LIST = (
    sa.select(
        logs.c.number, logs.c.attempt, logs.c.executor, logs.c.failure, sa.func.length(logs.c.data)
    )
    .where(_OF_JOB)
    .order_by(logs.c.number.desc())
)
_READ = (
    sa.select(logs.c.attempt, logs.c.data)
    .where(_OF_JOB, logs.c.executor == sa.bindparam("executor"))
    .order_by(logs.c.attempt)
)
_DELETE = logs.delete().where(_OF_JOB, logs.c.number <= sa.bindparam("last"))


class SavedLog(NamedTuple):
    number: int  # In the order in which the job's were saved.
    attempt: int
    executor: int
    failure: str
    size: int


class ExecutorLogStore:
    def __init__(self, database: Database) -> None:
        self._database, self._insert = database, database.insert_new(logs)

    async def save(self, job: JobRecord, executor: int, failure: str, data: bytes) -> None:
        """Save the output of one of the last attempt's executors, unless that has been done."""
        self._database.require_room()
        key = {"job": job.number, "attempt": job.attempt.number, "executor": executor}
        async with self._database.writing() as transaction:
            saved = [SavedLog(*row) for row in await transaction.run(_LIST, job=job.number)]
            if any((it.attempt, it.executor) == (key["attempt"], executor) for it in saved):
                return
            number = saved[0].number + 1 if saved else 1
            await transaction.run(self._insert, **key, number=number, failure=failure, data=data)
            totals = itertools.accumulate(max(it.size, _LEAST_BYTES) for it in saved)
            room = JOB_BYTES - len(data)
            if over := [it for it, total in zip(saved, totals, strict=True) if total > room]:
                await transaction.run(_DELETE, job=job.number, last=over[0].number)

    async def list_saved(self, job: JobRecord) -> list[SavedLog]:
        """Return what is saved of the job's executors, the latest first."""
        return [SavedLog(*row) for row in await self._database.rows(_LIST, job=job.number)]

    async def read(self, job: JobRecord, executor: int) -> dict[int, bytes]:
        """Return the output of the executor with this id, by attempt and in that order."""
        found = await self._database.rows(_READ, job=job.number, executor=executor)
        return {row[0]: row[1] for row in found}
