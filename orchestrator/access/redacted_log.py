"""Redacts a log that comes in pieces, which may end anywhere, and that may be resumed.

Only the few bytes that could begin a secret are held back. They are never stored, so a cursor may
be `COUNT+CURSOR`: read the source again from its own CURSOR, and COUNT bytes are already saved.
"""

from __future__ import annotations

import re

from orchestrator.access.matching import PIECE_BYTES
from orchestrator.access.redaction import Redactor

_CURSOR = re.compile(r"(?:(\d+)\+)?(.*)", re.DOTALL)


class RedactedLog:
    """One reading of a log. Offsets count the source's bytes from where the reading began."""

    def __init__(self, redactor: Redactor, cursor: str) -> None:
        parts = _CURSOR.fullmatch(cursor)
        assert parts
        self._redactor = redactor
        self._released = int(parts[1] or 0)
        self._resume_points = [(0, parts[2])]  # Offsets, each with the source's cursor.
        self._buffer, self._buffer_start = b"", 0

    @property
    def source_cursor(self) -> str:
        """Where the source must be read from, to carry on after what has been released."""
        return self._resume_points[0][1]

    @property
    def cursor(self) -> str:
        """What to store with the output that has been released."""
        count = self._released - self._resume_points[0][0]
        return f"{count}+{self.source_cursor}" if count else self.source_cursor

    def feed(self, data: bytes, source_cursor: str) -> bytes:
        """Take the next piece and the cursor after it, and return the output that is safe now."""
        self._buffer += data
        self._resume_points.append((self._buffer_start + len(self._buffer), source_cursor))
        if not self._redactor.secrets:
            return self.finish()
        return self._release(self._redactor.matcher.undecided_from(self._buffer))

    def finish(self) -> bytes:
        """Return what was held back, once the log has ended."""
        return self._release(len(self._buffer))

    def _release(self, end: int) -> bytes:
        start = self._released - self._buffer_start
        if end <= start:
            return b""
        output = self._redactor.hide(self._buffer, start, end)
        self._released += end - start
        # A secret may reach from what was released into what follows, but not past a whole line.
        is_clean_break = end == len(self._buffer) and output.endswith(b"\n")
        needless = end if is_clean_break or not self._redactor.secrets else end - PIECE_BYTES
        if needless > 0:
            self._buffer = self._buffer[needless:]
            self._buffer_start += needless
        while len(self._resume_points) > 1 and self._resume_points[1][0] <= self._buffer_start:
            del self._resume_points[0]
        return output
