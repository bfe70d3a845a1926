"""The Python client. The command line does all of its work through it."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import io
import os
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import orjson

from orchestrator.errors import (
    BerthError,
    Conflict,
    Fault,
    Forbidden,
    InvalidInput,
    NotFound,
    TooLarge,
    Unavailable,
)
from orchestrator.status import Event, JobStatus, State
from orchestrator.timing import backoff

DEFAULT_SERVER = "http://127.0.0.1:8765"

_PATIENCE_SECONDS = 120  # How long a broken stream is tried again, as during a restart.
_CALL = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)
_EVENTS = aiohttp.ClientTimeout(sock_connect=10, sock_read=45)  # Three missed heartbeats.
_LOGS = aiohttp.ClientTimeout(sock_connect=10)
_ERRORS = {each.status: each for each in (Forbidden, NotFound, Conflict, TooLarge, Unavailable)}


class Client:
    """Use it as `async with Client() as berth:`. Every method raises BerthError.

    `server` and `token` default to $BERTH_SERVER and $BERTH_TOKEN. A server is an HTTP URL, or
    `unix:` and the path of a socket.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None) -> None:
        self.server = server or os.environ.get("BERTH_SERVER") or DEFAULT_SERVER
        self._token = token or os.environ.get("BERTH_TOKEN")

    async def __aenter__(self) -> Self:
        connector: aiohttp.BaseConnector
        if self.server.startswith("unix:"):
            connector = aiohttp.UnixConnector(self.server.removeprefix("unix:"), limit=0)
            self._url = "http://localhost"
        else:
            connector = aiohttp.TCPConnector(limit=0)
            self._url = (self.server if "://" in self.server else f"http://{self.server}").rstrip(
                "/"
            )
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        self._session = aiohttp.ClientSession(connector=connector, headers=headers, timeout=_CALL)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def submit(
        self,
        job: Mapping[str, Any],
        *,
        base: str | Path | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
    ) -> JobStatus:
        """Queue a job, given as a job file's content. With `base`, the folder that its paths are
        relative to, its code is shipped too. A dry run checks the job and stores nothing of it.
        """
        body = orjson.dumps(job, default=str)
        if base is not None:
            body, archive = await asyncio.to_thread(_packed, body, Path(base))
            if archive:
                await self.upload(archive)
        headers = {"Content-Type": "application/json"}
        headers |= {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        query = {"dryRun": "true"} if dry_run else {}
        answer = await self._call("POST", "/v1/jobs", data=body, headers=headers, params=query)
        return JobStatus.model_validate(answer)

    async def upload(self, archive: bytes) -> str:
        """Store a tar.gz, unless the server has it, and return the digest for a job's `bundle`."""
        digest = (await asyncio.to_thread(hashlib.sha256, archive)).hexdigest()
        try:
            async with self._request("HEAD", f"/v1/bundles/{digest}"):
                return digest
        except NotFound:
            await self._call("PUT", f"/v1/bundles/{digest}", data=io.BytesIO(archive))
            return digest

    async def check(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """Ask where a job would land on the server's cluster."""
        return await self._call("POST", "/v1/check", json=job)

    async def get(self, job_id: str) -> JobStatus:
        return JobStatus.model_validate(await self._call("GET", _path(job_id)))

    async def jobs(
        self,
        *,
        states: Iterable[State | str] = (),
        queue: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[JobStatus]:
        """Yield jobs, newest first."""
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

    async def wait(self, job_id: str) -> JobStatus:
        """Return the job once it has ended, however it ends."""
        async for _ in self.events(job_id):
            pass
        return await self.get(job_id)

    async def events(self, job_id: str, *, after: int = 0) -> AsyncIterator[Event]:
        """Yield a job's events up to its last. A broken stream resumes with no gap or repeat."""
        path, retry = f"{_path(job_id)}/events", _Retry()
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
        path, retry, position = f"{_path(job_id)}/logs", _Retry(), 0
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
            raise self._not_berth(response.status) from None

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(method, self._url + path, **options) as response:
                if not response.ok:
                    raise self._error(response.status, await response.read())
                yield response
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            problem = f"{self.server} is not a server's URL."
            raise InvalidInput.of(problem, f"Write it as {DEFAULT_SERVER}.") from None
        except aiohttp.ClientConnectorCertificateError as error:
            message = f"Cannot trust {self.server}: {error.certificate_error}"
            remedy = "Set SSL_CERT_FILE to the certificate of its authority."
            raise BerthError(message, remedy=remedy, code="untrusted_server") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = os.strerror(n) if (n := getattr(error, "errno", None)) and n > 1 else error
            raise Unavailable(
                f"Cannot reach Berth at {self.server}: {str(cause) or 'it does not answer'}.",
                remedy="Start one with `berth serve`, or set --server or BERTH_SERVER.",
            ) from None

    def _error(self, status: int, body: bytes) -> BerthError:
        try:
            problem = orjson.loads(body)
            if listed := problem.get("errors"):
                faults = (Fault(tuple(e["path"]), e["message"], e["remedy"]) for e in listed)
                return InvalidInput(faults, code=problem["code"])
            kind = _ERRORS.get(status, BerthError)
            error = kind(problem["message"], remedy=problem["remedy"], code=problem["code"])
        except (ValueError, LookupError, AttributeError):
            return self._not_berth(status)
        error.status = status
        return error

    def _not_berth(self, status: int) -> BerthError:
        kind = Unavailable if status in (502, 504) else _ERRORS.get(status, BerthError)
        message = f"{self.server} answered {status}, and not as Berth does."
        return kind(message, remedy="Check --server or BERTH_SERVER.")


class _Retry:
    """Swallows an outage and pauses, once a stream has worked and until patience runs out."""

    def __init__(self) -> None:
        self._delays = backoff(longest=3)
        self._patience = 0.0
        self._last_end: int | None = None

    def connected(self) -> None:
        self._delays, self._patience = backoff(longest=3), _PATIENCE_SECONDS

    def ended_at(self, event_id: int) -> bool:
        """Tell whether the stream ended here the last time too."""
        is_same, self._last_end = self._last_end == event_id, event_id
        return is_same

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Unavailable) or self._patience <= 0:
            return False
        self._patience -= (delay := next(self._delays))
        await asyncio.sleep(delay)
        return True


def _path(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id or ' ', safe='')}"


def _packed(body: bytes, base: Path) -> tuple[bytes, bytes | None]:
    from orchestrator.bundles import pack_job  # Slow to import, and most calls don't need it.
    from orchestrator.spec import read_jobs

    job, bundle = pack_job(read_jobs(body).jobs[0], base)
    return orjson.dumps(job.to_json()), bundle.data if bundle else None
