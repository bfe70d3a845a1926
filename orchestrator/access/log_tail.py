"""Keeps the end of a log that comes in pieces, without its secrets."""

from __future__ import annotations

from orchestrator.access.redacted_log import RedactedLog
from orchestrator.access.redaction import Redactor


class LogTail:
    """The last bytes of a log. It redacts before it cuts, so no cut leaves part of a secret."""

    def __init__(self, redactor: Redactor, most_bytes: int) -> None:
        self._log, self._most = RedactedLog(redactor, ""), most_bytes
        self._kept = b""

    def feed(self, data: bytes) -> None:
        self._kept = (self._kept + self._log.feed(data, ""))[-self._most - 1 :]

    def finish(self) -> bytes:
        """Return the end of the log, from the start of a line if it has one."""
        kept = (self._kept + self._log.finish())[-self._most - 1 :]
        return kept if len(kept) <= self._most else kept.partition(b"\n")[2] or kept[1:]
