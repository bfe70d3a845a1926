"""Drivers' output, saved as it comes so that it outlives the pod."""

from __future__ import annotations

from dataclasses import dataclass

import sqlalchemy as sa

from orchestrator.records import JobRecord
from orchestrator.store import signals
from orchestrator.store.database import Database
from orchestrator.store.deleting import delete_in_steps
from orchestrator.store.schema import logs
from orchestrator.store.writer import AppendLog, Writer

_CHUNKS = sa.select(logs.c.stop, logs.c.attempt, logs.c.cursor, logs.c.data).where(
    logs.c.job == sa.bindparam("job")
)
_PAGE_CHUNKS, _PAGE_BYTES = 128, 2**20
_LATER = _CHUNKS.where(logs.c.stop > sa.bindparam("offset")).order_by(logs.c.stop)
_FIRST_STOP = _LATER.with_only_columns(logs.c.stop).limit(1).correlate(None).scalar_subquery()
_AFTER = _LATER.where(logs.c.stop <= _FIRST_STOP + _PAGE_BYTES).limit(_PAGE_CHUNKS)
_TAIL = _CHUNKS.order_by(logs.c.stop.desc()).limit(sa.bindparam("chunks"))


@dataclass(frozen=True)
class LogChunk:
    stop: int  # The offset in the job's log just past this chunk.
    attempt: int
    cursor: str  # Where the backend carries on from.
    data: bytes

    @property
    def start(self) -> int:
        return self.stop - len(self.data)


class LogStore:
    def __init__(self, database: Database, writer: Writer) -> None:
        self._database = database
        self._writer = writer

    async def append(
        self, job: JobRecord, chunk: LogChunk, *, epoch: int | None = None, is_note: bool = False
    ) -> None:
        """Add a chunk. On a full disk this raises DiskFull, unless it is a note of Berth's own."""
        row = {"job": job.number, **vars(chunk)}
        await self._writer.write(AppendLog(job.id, row, epoch, is_note))

    def is_followed(self, job: JobRecord) -> bool:
        """Tell whether a client of this server waits for more of the job's log."""
        return self._database.signals.has_listeners(signals.log_grew(job.id))

    async def read_after(self, job: JobRecord, offset: int) -> list[LogChunk]:
        """Return the next chunks that end past the offset."""
        found = await self._database.rows(_AFTER, job=job.number, offset=offset)
        return [LogChunk(*row) for row in found]

    async def tail(self, job: JobRecord, chunks: int) -> list[LogChunk]:
        """Return the last chunks, oldest first."""
        found = await self._database.rows(_TAIL, job=job.number, chunks=chunks)
        return [LogChunk(*row) for row in reversed(found)]

    async def delete_before(self, job: JobRecord, offset: int) -> None:
        """Delete the chunks that end by the offset, oldest first."""
        is_old = (logs.c.job == job.number) & (logs.c.stop <= offset)
        await delete_in_steps(self._database, (logs.c.job, logs.c.stop), is_old)
