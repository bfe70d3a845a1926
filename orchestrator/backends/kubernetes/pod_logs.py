"""Follows a driver's log, and resumes it with no gap and no repeat."""

from __future__ import annotations

from collections.abc import AsyncIterator

from orchestrator.kube import Kube
from orchestrator.kube.lines import line_batches

# A quiet driver looks like a dead connection, so the stream is opened afresh now and then.
_SILENCE_SECONDS = 300


async def read_log(
    kube: Kube, pod_path: str, container: str, cursor: str
) -> AsyncIterator[tuple[bytes, str]]:
    """Yield the log after `cursor`, each piece with the cursor that follows it.

    A cursor is the kubelet's timestamp of a line, which stays valid when the log is rotated.
    """
    query = {"container": container, "follow": "true", "timestamps": "true"}
    if cursor:
        query["sinceTime"] = f"{cursor[:19]}Z" if cursor.endswith("Z") else cursor
    is_new, seen = not cursor, cursor.encode()
    async with kube.stream(f"{pod_path}/log", query, silence=_SILENCE_SECONDS) as pieces:
        async for lines in line_batches(pieces):
            kept = []
            for line in lines:
                stamp, _, text = line.partition(b" ")
                if not stamp[:4].isdigit():  # The kubelet's own note that the log is gone.
                    continue
                # `sinceTime` is only as fine as a second. Stamps have a fixed width, and so sort.
                if is_new := is_new or stamp > seen:
                    kept.append(text + b"\n")
                    seen = stamp
            if kept:
                yield b"".join(kept), seen.decode()
