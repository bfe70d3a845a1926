"""Reads a driver's output by line number, as Livy pages it. The store keeps it by byte.

Requests for one log share its index, and a lock lets only one of them extend it at a time.
"""

from __future__ import annotations

import asyncio
import bisect
import contextlib
from array import array
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator

from orchestrator.records import JobRecord
from orchestrator.store import Store
from orchestrator.store.logs import LogStore

LONGEST_LINE = 2**18
_CUT = " [Cut short. `berth logs` has the rest.]"
_MARK_BYTES = 4096
_INDEXES_KEPT = 128
_LONGEST_TAIL = 2**16


class LineIndex:
    """Counts one log's lines as it grows, so that a client that pages it has it read only once."""

    def __init__(self, logs: LogStore, job: JobRecord, start: int) -> None:
        self._logs, self._job = logs, job
        self.start = self._stop = start
        self._newlines, self._ends_in_a_line = 0, False
        # Marks to read on from: offsets, and how many newlines come before each.
        self._offsets, self._newlines_before = array("q", [start]), array("q", [0])
        self._counting = asyncio.Lock()

    async def count(self, *, is_whole: bool) -> int:
        """Count the lines. One with no newline counts only once no more of it can come."""
        async with self._counting:
            async for data in self._read(self._stop):
                self._stop += len(data)
                self._newlines += data.count(b"\n")
                self._ends_in_a_line = not data.endswith(b"\n")
                if self._stop - self._offsets[-1] >= _MARK_BYTES:
                    self._offsets.append(self._stop)
                    self._newlines_before.append(self._newlines)
        return self._newlines + (is_whole and self._ends_in_a_line)

    async def lines(self, first: int, end: int) -> AsyncIterator[list[str]]:
        """Yield lines that have been counted, a chunk's worth at a time."""
        if first >= end:
            return
        mark = max(0, bisect.bisect_left(self._newlines_before, first) - 1)
        number, partial = self._newlines_before[mark], bytearray()
        async with contextlib.aclosing(self._read(self._offsets[mark])) as pieces:
            async for data in pieces:
                *whole, rest = data.split(b"\n")
                if whole:
                    whole[0], partial = bytes(partial) + whole[0], bytearray()
                    yield list(map(_text, whole[max(0, first - number) : end - number]))
                number += len(whole)
                partial += rest[: LONGEST_LINE + 1 - len(partial)]
                if number >= end:
                    return
        if partial:
            yield [_text(bytes(partial))]

    async def _read(self, offset: int) -> AsyncGenerator[bytes, None]:
        while chunks := await self._logs.read_after(self._job, offset):
            for chunk in chunks:
                if chunk.start > offset:  # The oldest output has just gone.
                    return
                if data := chunk.data[offset - chunk.start :]:
                    yield data
                offset = chunk.stop


class Output:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes: OrderedDict[str, LineIndex] = OrderedDict()

    async def index(self, job: JobRecord) -> LineIndex:
        """Return the log's index. It starts at the oldest line that is still kept, as in Livy."""
        oldest = await self._store.logs.read_after(job, 0)
        start, index = oldest[0].start if oldest else -1, self._indexes.pop(job.id, None)
        if index is None or index.start != start:
            index = LineIndex(self._store.logs, job, start)
        self._indexes[job.id] = index
        if len(self._indexes) > _INDEXES_KEPT:
            self._indexes.popitem(last=False)
        return index

    async def last(self, job: JobRecord, count: int) -> list[str]:
        """Return the last lines, with no index, since a list of batches asks this of each."""
        wanted = 2
        while True:
            chunks = await self._store.logs.tail(job, wanted)
            data = b"".join(chunk.data for chunk in chunks)
            if len(chunks) < wanted or data.count(b"\n") > count or len(data) > _LONGEST_TAIL:
                break
            wanted *= 4
        *lines, partial = data[-_LONGEST_TAIL:].split(b"\n")
        lines += [partial] if partial and job.state.is_final else []
        return list(map(_text, lines[-count:]))


def _text(line: bytes) -> str:
    text = line[:LONGEST_LINE].removesuffix(b"\r").decode(errors="replace")
    return text + _CUT if len(line) > LONGEST_LINE else text
