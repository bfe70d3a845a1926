"""Follows a pod's log, and resumes it with no gap and no repeat.

The kubelet puts a timestamp before each line. It sends a long line in parts, as the runtime wrote
them, and stamps only the first. Berth passes each part on as it comes, and never holds a line.

A cursor is `STAMP COUNT`: the latest timestamp so far, and how many bytes of output have been read
since the first line that bore it. Unlike an offset, it stays valid when the log is rotated. A bare
`STAMP`, as the first release stored, stands for every line up to that time.
"""

from __future__ import annotations

import re
import sys
from collections.abc import AsyncIterator
from http import HTTPStatus

from orchestrator.errors import Unavailable
from orchestrator.kube import Kube, KubeError

MAX_PIECE_BYTES = 256 * 1024

# A quiet driver looks like a dead connection, so the stream is opened afresh now and then.
_SILENCE_SECONDS = 300
# A read that does not follow is waited for by others, so a node that hangs must not keep it long.
_POLL_SILENCE_SECONDS = 5
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) ")
# The kubelet has sent its 200 before it opens the file, so it reports a failure as a last line.
_LOG_IS_GONE = (b"unable to retrieve container logs", b"failed to try resolving symlinks")
_CANNOT_READ = (b"failed to create fsnotify watcher", b"failed to open log", b"failed to watch")
_LONGEST_NOTE = 300
_LONGEST_STAMP = len("2026-01-31T12:00:00.000000000+01:00 ")


async def read_log(
    kube: Kube,
    pod_path: str,
    container: str,
    cursor: str,
    *,
    follow: bool = True,
    lines: int | None = None,
) -> AsyncIterator[tuple[bytes, str]]:
    """Yield the log after `cursor`, each piece with the cursor that follows it.

    A piece may end within a line. Without `follow`, the log ends with what there is now. With
    `lines`, it starts at most so many back.
    """
    parser = _LogParser(cursor)
    query = {"container": container, "follow": str(follow).lower(), "timestamps": "true"}
    if lines:
        query["tailLines"] = str(lines)
    if since := cursor.partition(" ")[0]:
        query["sinceTime"] = f"{since[:19]}Z" if since.endswith("Z") else since
    silence = _SILENCE_SECONDS if follow else _POLL_SILENCE_SECONDS
    async with kube.stream(f"{pod_path}/log", query, silence=silence, is_lean=follow) as pieces:
        async for data in pieces:
            for start in range(0, len(data), MAX_PIECE_BYTES):
                if text := parser.feed(data[start : start + MAX_PIECE_BYTES]):
                    yield text, parser.cursor
    message = f"The kubelet says: {parser.note.decode(errors='replace').strip()}"
    if parser.note.startswith(_LOG_IS_GONE):
        raise KubeError(HTTPStatus.NOT_FOUND, message)
    if parser.note.startswith(_CANNOT_READ):
        raise Unavailable(message, remedy="Check the node's limits on open files and inotify.")


class _LogParser:
    """Takes the timestamps out of one response, and skips the output before a cursor."""

    def __init__(self, cursor: str) -> None:
        stamp, _, count = cursor.partition(" ")
        self._stamp = stamp.encode()
        self._count = 0  # Of the bytes since the first line with that stamp, in this response.
        self._already_read = int(count) if count else sys.maxsize
        self._has_reached_stamp = False
        self._is_in_line = self._is_output = False
        self._head = b""  # The start of a line, while it is too short to show its stamp.
        self.note = b""  # The start of the latest line, if that has no stamp.
        self._is_note = False

    @property
    def cursor(self) -> str:
        return f"{self._stamp.decode()} {self._count}"

    def feed(self, data: bytes) -> bytes:
        """Return the new output in the response's next bytes."""
        data, self._head = self._head + data, b""
        position, output = 0, []
        while position < len(data):
            end = data.find(b"\n", position) + 1 or len(data)
            ends_line = data[end - 1 : end] == b"\n"
            if not self._is_in_line:
                stamp = _STAMP.match(data, position)
                if not stamp and not ends_line and end - position < _LONGEST_STAMP:
                    self._head = data[position:]
                    break
                # Text with no stamp is the kubelet's own note, or the end of a line that began
                # before `sinceTime`.
                self._is_output = stamp is not None and self._begin_line(stamp[1])
                self._is_note, self.note = stamp is None, b""
                position = stamp.end() if stamp else position
            if self._is_note:
                self.note = (self.note + data[position:end])[:_LONGEST_NOTE]
            if self._is_output:
                skipped = max(0, self._already_read - self._count)
                output.append(data[min(position + skipped, end) : end])
                self._count += end - position
            self._is_in_line, position = not ends_line, end
        return b"".join(output)

    def _begin_line(self, stamp: bytes) -> bool:
        """Note a line's stamp, and tell whether the response has reached the cursor's."""
        # Stamps have a fixed width, and so sort. Lines may share one, and a line of stdout may
        # follow a later one of stderr.
        if stamp > self._stamp:
            self._stamp, self._count, self._already_read = stamp, 0, 0
        self._has_reached_stamp |= stamp == self._stamp
        return self._has_reached_stamp
