"""Uploaded bundles. They live beside the jobs, so one backup holds both."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import IO

import orjson
import sqlalchemy as sa

from orchestrator.clock import Clock
from orchestrator.errors import NotFound
from orchestrator.store.database import Database
from orchestrator.store.schema import bundle_chunks, bundles

_CHUNK = 2**20
INCOMPLETE = -1  # As its size, while a bundle is being stored or deleted.
_LONGEST_UPLOAD_SECONDS = 3600
_IS_NAMED = bundles.c.digest == sa.bindparam("named")
_IS_WHOLE = bundles.c.size != INCOMPLETE
_SIZE = sa.select(bundles.c.size).where(_IS_NAMED, _IS_WHOLE)
_FILES = sa.select(bundles.c.files).where(_IS_NAMED, _IS_WHOLE)
_UPDATE = bundles.update().where(_IS_NAMED)
_RENEW = _UPDATE.returning(bundles.c.size)
_TOUCH = _RENEW.where(_IS_WHOLE)
_DATA = sa.select(bundle_chunks.c.data).where(
    bundle_chunks.c.digest == sa.bindparam("named"), bundle_chunks.c.number == sa.bindparam("which")
)


class BundleStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    async def put(self, digest: str, archive: IO[bytes], files: Collection[str]) -> None:
        """Store a bundle, one chunk a transaction, so that a large one doesn't delay the queue."""
        # The row comes first, so that retention finds the chunks of an upload that is cut short.
        size, latest_end = 0, self._clock.now().timestamp() + _LONGEST_UPLOAD_SECONDS
        # An earlier row may be there, and retention may delete it between these two writes.
        while not await self._database.write(_RENEW, named=digest, uploaded_at=latest_end):
            await self._insert(
                bundles, digest=digest, size=INCOMPLETE, uploaded_at=latest_end, files="[]"
            )
        while data := await asyncio.to_thread(archive.read, _CHUNK):
            await self._insert(bundle_chunks, digest=digest, number=size // _CHUNK, data=data)
            size += len(data)
        listing = orjson.dumps(sorted(files)).decode()
        await self._database.write(
            _UPDATE,
            named=digest,
            size=size,
            uploaded_at=self._clock.now().timestamp(),
            files=listing,
        )

    async def size(self, digest: str) -> int | None:
        return next((size for (size,) in await self._database.rows(_SIZE, named=digest)), None)

    async def touch(self, digest: str) -> bool:
        """Restart a bundle's retention period, and return whether the bundle exists."""
        return bool(
            await self._database.write(
                _TOUCH, named=digest, uploaded_at=self._clock.now().timestamp()
            )
        )

    async def files(self, digest: str) -> frozenset[str] | None:
        found = await self._database.rows(_FILES, named=digest)
        return frozenset(orjson.loads(found[0][0])) if found else None

    async def chunks(self, digest: str) -> AsyncIterator[bytes]:
        if (size := await self.size(digest)) is None:
            raise _no_such_bundle(digest)
        for number in range(-(-size // _CHUNK)):
            if not (found := await self._database.rows(_DATA, named=digest, which=number)):
                raise _no_such_bundle(digest)  # It has expired meanwhile.
            yield found[0][0]

    async def _insert(self, table: sa.Table, **values: object) -> None:
        self._database.require_room()
        await self._database.write(self._database.insert_new(table), **values)


def _no_such_bundle(digest: str) -> NotFound:
    remedy = "Upload it again, and submit the job again."
    return NotFound(f"There is no bundle {digest}.", remedy=remedy, code="no_such_bundle")
