"""The client for asyncio. The blocking one and the command line do all their work through it."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import orjson

from orchestrator.client import failures
from orchestrator.client.failures import DEFAULT_SERVER, Retry
from orchestrator.errors import NotFound
from orchestrator.status import Event, JobStatus, State

OnProgress = Callable[[int, int], object]

_PIECE_BYTES = 2**18
_JSON = {"Content-Type": "application/json"}
_CALL = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)
_EVENTS = aiohttp.ClientTimeout(sock_connect=10, sock_read=45)  # Three missed heartbeats.
_LOGS = aiohttp.ClientTimeout(sock_connect=10)


class Client:
    """Use it as `async with Client() as berth:`. Every method raises BerthError.

    `server` and `token` default to $BERTH_SERVER and $BERTH_TOKEN. A server is an HTTP URL, or
    `unix:` and the path of a socket.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None) -> None:
        self.server = server or os.environ.get("BERTH_SERVER") or DEFAULT_SERVER
        self._token = token or os.environ.get("BERTH_TOKEN")
        self._url = _url_of(self.server)
        self._session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        if self._session and self._session.closed:
            self._session = None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the connections. Jobs carry on."""
        if self._session:
            await self._session.close()

    async def submit(
        self,
        job: Mapping[str, Any],
        *,
        base: str | Path | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
    ) -> JobStatus:
        """Queue a job, given as a job file's content.

        With `base`, the folder that its paths are relative to, its code is shipped too, and
        `on_progress` is that of `upload`. A repeat with the same `idempotency_key` returns the
        first job. A dry run checks the job and queues nothing.
        """
        body = _to_json(job)
        if base is not None:
            body, archive = await asyncio.to_thread(_packed, body, Path(base))
            if archive:
                await self.upload(archive, on_progress=on_progress)
        headers = _JSON | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        query = {"dryRun": "true"} if dry_run else {}
        answer = await self._call("POST", "/v1/jobs", data=body, headers=headers, params=query)
        return JobStatus.model_validate(answer)

    async def upload(self, archive: bytes, *, on_progress: OnProgress | None = None) -> str:
        """Store a tar.gz, unless the server has it, and return the digest for a job's `bundle`.

        As it goes, `on_progress(sent, total)` is called with counts of bytes, on the event loop.
        """
        digest = (await asyncio.to_thread(hashlib.sha256, archive)).hexdigest()
        try:
            async with self._request("HEAD", f"/v1/bundles/{digest}"):
                return digest
        except NotFound:
            pieces, size = _in_pieces(archive, on_progress), {"Content-Length": str(len(archive))}
            await self._call("PUT", f"/v1/bundles/{digest}", data=pieces, headers=size)
            return digest

    async def check(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """Ask where a job would land on the server's cluster, as `berth check -o json` does."""
        return await self._call("POST", "/v1/check", data=_to_json(job), headers=_JSON)

    async def get(self, job_id: str) -> JobStatus:
        """Return a job as it is now."""
        return JobStatus.model_validate(await self._call("GET", _path(job_id)))

    async def jobs(
        self,
        *,
        states: Iterable[State | str] = (),
        queue: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[JobStatus]:
        """Yield jobs, newest first: all of them, or those in the given states and queue."""
        states = [states] if isinstance(states, str) else states
        query, left = {"state": ",".join(states), "queue": queue or "", "cursor": ""}, limit
        while query["cursor"] is not None and left != 0:
            size = {"limit": str(min(left or 1000, 1000))}
            page = await self._call("GET", "/v1/jobs", params=query | size)
            for item in page["items"]:
                yield JobStatus.model_validate(item)
            query["cursor"], left = page["next"], left and left - len(page["items"])

    async def cancel(self, job_id: str) -> JobStatus:
        """Return once nothing of the job is running. A job that had ended stays as it ended."""
        job = JobStatus.model_validate(await self._call("POST", f"{_path(job_id)}/cancel"))
        return job if job.state.is_final else await self.wait(job_id)

    async def wait(self, job_id: str, *, timeout: float | None = None) -> JobStatus:  # noqa: ASYNC109
        """Return the job once it has ended, however it ends.

        After `timeout` seconds this raises TimeoutError, and the job carries on.
        """
        async with asyncio.timeout(timeout):
            async for _ in self.events(job_id):
                pass
        return await self.get(job_id)

    async def events(self, job_id: str, *, after: int = 0) -> AsyncIterator[Event]:
        """Yield a job's events up to its last. A broken stream resumes with no gap or repeat."""
        path, retry = f"{_path(job_id)}/events", Retry()
        while True:
            async with retry:
                headers = {"Last-Event-ID": str(after)}
                async with self._request("GET", path, headers=headers, timeout=_EVENTS) as response:
                    retry.connected()
                    async for line in response.content:
                        if line.startswith(b"data:") and line.endswith(b"\n"):
                            event = Event.model_validate_json(line.removeprefix(b"data:"))
                            after = event.id
                            yield event
                            if event.state.is_final:
                                return
                # A proxy may end a stream cleanly, so only the job can say that it is over.
                if (await self.get(job_id)).state.is_final and retry.ended_at(after):
                    return

    async def logs(self, job_id: str, *, follow: bool = False) -> AsyncIterator[bytes]:
        """Yield the driver's output: what there is now or, with `follow`, until the job ends."""
        path, retry, position = f"{_path(job_id)}/logs", Retry(), 0
        while True:
            async with retry:
                query = {"follow": str(follow).lower(), "offset": str(position)}
                async with self._request("GET", path, params=query, timeout=_LOGS) as response:
                    retry.connected()
                    position = int(response.headers.get("Berth-Log-Offset", position))
                    async for data in response.content.iter_any():
                        position += len(data)
                        yield data
                return

    async def _call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        async with self._request(method, path, **options) as response:
            body = await response.read()
        try:
            return dict(orjson.loads(body))
        except (ValueError, TypeError):
            raise failures.not_berth(self.server, response.status) from None

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self._session = self._session or self._connect()
        with failures.explained(self.server):
            async with self._session.request(method, self._url + path, **options) as response:
                if not response.ok:
                    raise failures.refusal(self.server, response.status, await response.read())
                yield response

    def _connect(self) -> aiohttp.ClientSession:
        connector: aiohttp.BaseConnector
        if self.server.startswith("unix:"):
            connector = aiohttp.UnixConnector(self.server.removeprefix("unix:"), limit=0)
        else:
            connector = aiohttp.TCPConnector(limit=0)
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        return aiohttp.ClientSession(connector=connector, headers=headers, timeout=_CALL)


def _url_of(server: str) -> str:
    if server.startswith("unix:"):
        return "http://localhost"
    return (server if "://" in server else f"http://{server}").rstrip("/")


async def _in_pieces(data: bytes, on_progress: OnProgress | None) -> AsyncIterator[bytes]:
    for start in range(0, len(data), _PIECE_BYTES):
        yield data[start : start + _PIECE_BYTES]
        if on_progress:
            on_progress(min(start + _PIECE_BYTES, len(data)), len(data))


def _path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id or ' ', safe='')}"


def _to_json(job: Mapping[str, Any]) -> bytes:
    """Paths, decimals and the like go as their text."""
    return orjson.dumps(job, default=lambda it: dict(it) if isinstance(it, Mapping) else str(it))


def _packed(body: bytes, base: Path) -> tuple[bytes, bytes | None]:
    from orchestrator.bundles import pack_job  # Slow to import, and most calls don't need it.
    from orchestrator.spec import read_jobs

    job, bundle = pack_job(read_jobs(body).jobs[0], base)
    return orjson.dumps(job.to_json()), bundle.data if bundle else None
