"""The client for asyncio. The blocking client and the command line both work through it.

Tasks on one event loop may share a client. Packing and hashing run in threads, so no call blocks
the loop. Streams reconnect after an outage, with no gap or repeat; other calls are not retried.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import aiohttp

from orchestrator.client.base import JSON_HEADERS, OnProgress, path_of, read_job
from orchestrator.client.clusters import ClusterCalls
from orchestrator.client.reconnect import ReconnectPolicy
from orchestrator.client.requests import (
    JobSource,
    Labels,
    Time,
    filter_query,
    idempotency_header,
    retry_header,
    to_json,
)
from orchestrator.client.schedules import ScheduleCalls
from orchestrator.errors import BerthError, Conflict, Unavailable
from orchestrator.status import Event, ExecutorStatus, JobStatus, QueueStatus, State, UiLink
from orchestrator.usage import Advice, UsageReport

_EVENTS_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=45)  # Three missed heartbeats.
_LOGS_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10)


class Client(ClusterCalls, ScheduleCalls):
    """Submits and follows jobs on a Berth server. Use it as `async with Client() as berth:`.

    `server` and `token` default to $BERTH_SERVER and $BERTH_TOKEN. A server is an HTTP URL, or
    `unix:` and the path of a socket. A call that fails raises BerthError.
    """

    async def submit(
        self,
        job: JobSource,
        *,
        base: str | Path | None = None,
        idempotency_key: str | None = None,
        retry_key: str | None = None,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
    ) -> JobStatus:
        """Queue a job, given as a job file's path, or as its content.

        Its code is shipped too if it has a `base`, the folder that its paths are relative to. That
        of a path is by default the file's own. `on_progress` is that of `upload`. A repeat with the
        same `idempotency_key` returns the first job. One with the same `retry_key` returns the
        latest, or queues a new one if that failed or was cancelled. A dry run checks the job and
        queues nothing.
        """
        headers = JSON_HEADERS | idempotency_header(idempotency_key) | retry_header(retry_key)
        body = await read_job(job, base, pack=True)
        if body.archive:
            await self.upload(body.archive, on_progress=on_progress)
        query = {"dryRun": "true"} if dry_run else {}
        with body.locating:
            answer = await self._request_json(
                "POST", "/v1/jobs", data=body.data, headers=headers, params=query
            )
        return JobStatus.model_validate(answer)

    async def rerun(
        self,
        job_id: str,
        *,
        args: Sequence[object] | None = None,
        set: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> JobStatus:
        """Queue a job again, with the code that it shipped, and return the new job.

        `args` replace its arguments. `set` gives new values by their paths, as `--set` does.
        """
        body = to_json({"args": args, "set": set})
        headers = JSON_HEADERS | idempotency_header(idempotency_key)
        return await self._request_job("POST", job_id, "/rerun", data=body, headers=headers)

    async def set_priority(self, job_id: str, priority: int) -> JobStatus:
        """Change the priority of a queued job, and return it with its new position."""
        body = to_json({"priority": priority})
        return await self._request_job("PATCH", job_id, data=body, headers=JSON_HEADERS)

    async def check(self, job: JobSource) -> dict[str, Any]:
        """Ask where a job would land on the server's clusters, as `berth check -o json` does."""
        body = await read_job(job, None, pack=False)
        with body.locating:
            return await self._request_json(
                "POST", "/v1/check", data=body.data, headers=JSON_HEADERS
            )

    async def get(self, job_id: str) -> JobStatus:
        """Return a job's current status."""
        return await self._request_job("GET", job_id)

    async def jobs(
        self,
        *,
        states: Iterable[State | str] | None = (),
        queue: str | None = None,
        name: str | None = None,
        user: str | None = None,
        labels: Labels | None = (),
        since: Time | None = None,
        until: Time | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[JobStatus]:
        """Yield the jobs that match every filter that is given, newest first.

        `name` is a glob. A job matches if it was submitted at or after `since`, and before `until`.
        """
        query = filter_query(
            states, labels, queue=queue, name=name, user=user, since=since, until=until
        )
        has_new_filter = any(key not in ("state", "queue") for key, _ in query)
        async for item in self._items("GET", "/v1/jobs", query, limit):
            if has_new_filter and "labels" not in item:
                message = f"The server at {self.server} is too old to find jobs by these filters."
                raise BerthError(message, remedy="Upgrade it.", code="old_server")
            yield JobStatus.model_validate(item)

    async def cancel(self, job_id: str) -> JobStatus:
        """Cancel a job, and return it once nothing of it is running.

        A job that has already ended keeps its state.
        """
        job = await self._request_job("POST", job_id, "/cancel")
        return job if job.state.is_final else await self.wait(job_id)

    async def cancel_matching(
        self,
        *,
        states: Iterable[State | str] | None = None,
        queue: str | None = None,
        name: str | None = None,
        user: str | None = None,
        labels: Labels | None = None,
        since: Time | None = None,
        until: Time | None = None,
        dry_run: bool = False,
    ) -> list[JobStatus]:
        """Cancel the unfinished jobs that match, as in `jobs`, and that the token may cancel.

        Return them at once, while live ones are still stopping. At least one filter is needed.
        A dry run returns them and cancels none.
        """
        query = filter_query(
            states, labels, queue=queue, name=name, user=user, since=since, until=until
        )
        for key, given in (("state", states), ("label", labels)):
            if given is not None and key not in dict(query):  # The server refuses an empty one.
                query.append((key, ""))
        items = self._items("POST", "/v1/jobs/cancel", [*query, ("dryRun", str(dry_run))], None)
        return [JobStatus.model_validate(item) async for item in items]

    async def release(self, job_id: str) -> JobStatus:
        """Let a job run that has been held since the database was restored, and return it."""
        return await self._request_job("POST", job_id, "/release")

    async def usage(
        self, by: str = "queue", *, since: Time | None = None, until: Time | None = None
    ) -> UsageReport:
        """Sum what jobs requested and used in a span of time, by `queue`, `user` or `label:KEY`."""
        query = filter_query(None, None, by=by, since=since, until=until)
        return UsageReport.model_validate(
            await self._request_json("GET", "/v1/usage", params=query)
        )

    async def advice(self, job_id: str) -> Advice:
        """Return a size for the jobs of this one's name and queue, from their recent runs."""
        return Advice.model_validate(await self._request_json("GET", f"{_job_path(job_id)}/advice"))

    async def explain(self, job_id: str, *, attempt: int | None = None) -> list[dict[str, Any]]:
        """Return the `path`, `value` and `source` of each setting that an attempt was given."""
        query = {} if attempt is None else {"attempt": str(attempt)}
        answer = await self._request_json("GET", f"{_job_path(job_id)}/config", params=query)
        return list(answer["values"])

    async def executors(self, job_id: str) -> list[ExecutorStatus]:
        """Return the executors whose output `logs` can give: those that run, or that failed."""
        answer = await self._request_json("GET", f"{_job_path(job_id)}/executors")
        return [ExecutorStatus.model_validate(item) for item in answer["items"]]

    async def ui(self, job_id: str) -> UiLink:
        """Return a link to a running job's Spark UI, or to the history server once it has ended.

        Whoever has a live link can read that UI until the link expires.
        """
        return UiLink.model_validate(await self._request_json("GET", f"{_job_path(job_id)}/ui"))

    async def queues(self) -> list[QueueStatus]:
        """Return every queue, with its use, its limits and its backlog."""
        answer = await self._request_json("GET", "/v1/queues")
        return [QueueStatus.model_validate(item) for item in answer["items"]]

    async def pause(self, queue: str) -> QueueStatus:
        """Stop a queue from starting jobs. It still takes them, and its live jobs carry on."""
        answer = await self._request_json("POST", f"{path_of('queues', queue)}/pause")
        return QueueStatus.model_validate(answer)

    async def resume(self, queue: str) -> QueueStatus:
        """Let a paused queue start jobs again."""
        answer = await self._request_json("POST", f"{path_of('queues', queue)}/resume")
        return QueueStatus.model_validate(answer)

    async def wait(self, job_id: str, *, timeout: float | None = None) -> JobStatus:  # noqa: ASYNC109
        """Wait for a job to end, in any state, and return it.

        After `timeout` seconds this raises TimeoutError, and the job carries on.
        """
        async with asyncio.timeout(timeout):
            async for _ in self.events(job_id):
                pass
        return await self.get(job_id)

    async def events(self, job_id: str, *, after: int = 0) -> AsyncIterator[Event]:
        """Yield a job's events whose id is above `after`, until the job ends.

        A broken stream resumes with no gap or repeat. If the server doesn't know the last id, as
        after a restore of its database, the events start again from the job's first.
        """
        path, reconnect = f"{_job_path(job_id)}/events", ReconnectPolicy()
        previous_end: int | None = None
        while True:
            async with reconnect:
                headers = {"Last-Event-ID": str(after)}
                try:
                    async with self._request(
                        "GET", path, headers=headers, timeout=_EVENTS_TIMEOUT
                    ) as response:
                        reconnect.mark_connected()
                        async for line in response.content:
                            if line.startswith(b"data:") and line.endswith(b"\n"):
                                event = Event.model_validate_json(line.removeprefix(b"data:"))
                                after = event.id
                                yield event
                                if event.state.is_final:
                                    return
                except Conflict as error:
                    if error.code != "unknown_event":
                        raise
                    after = 0
                    continue
                # The stream closed with no final event. A proxy may have closed it, so stop only
                # if the job has ended and reading again brought nothing new.
                if (await self.get(job_id)).state.is_final:
                    if previous_end == after:
                        return
                    previous_end = after

    async def logs(
        self,
        job_id: str,
        *,
        follow: bool = False,
        on_gap: Callable[[int], object] | None = None,
        executor: int | None = None,
        offset: int = 0,
    ) -> AsyncIterator[bytes]:
        """Yield the driver's output: what there is now or, with `follow`, until the job ends.

        It starts at the byte `offset`. The server keeps only the end of a long log. Where output
        is missing for that reason, `on_gap` is called with its count of bytes, on the event loop.

        With `executor`, it is that executor's output. A running one's is not stored, so a stream
        that breaks is not resumed, and raises Unavailable.
        """
        path, reconnect, position = f"{_job_path(job_id)}/logs", ReconnectPolicy(), offset
        if executor is not None:
            async for data in self._executor_logs(job_id, executor, offset, follow=follow):
                yield data
            return
        while True:
            async with reconnect:
                query = {"follow": str(follow).lower(), "offset": str(position)}
                async with self._request(
                    "GET", path, params=query, timeout=_LOGS_TIMEOUT
                ) as response:
                    reconnect.mark_connected()
                    start = int(response.headers.get("Berth-Log-Offset", position))
                    if on_gap and start > position:
                        on_gap(start - position)
                    position = start
                    async for data in response.content.iter_any():
                        position += len(data)
                        yield data
                return

    async def _executor_logs(
        self, job_id: str, executor: int, offset: int, *, follow: bool
    ) -> AsyncIterator[bytes]:
        await self.executors(job_id)  # An older server would send the driver's output.
        path = f"{_job_path(job_id)}/logs"
        query = {"follow": str(follow).lower(), "executor": str(executor), "offset": str(offset)}
        async with self._request("GET", path, params=query, timeout=_LOGS_TIMEOUT) as response:
            try:
                async for data in response.content.iter_any():
                    yield data
            except aiohttp.ClientPayloadError:
                message = "The server broke off the executor's log, as it does when it restarts."
                raise Unavailable(message, remedy="Ask for the log again.") from None

    async def _request_job(
        self, method: str, job_id: str, suffix: str = "", **options: Any
    ) -> JobStatus:
        answer = await self._request_json(method, _job_path(job_id) + suffix, **options)
        return JobStatus.model_validate(answer)


def _job_path(job_id: str) -> str:
    return path_of("jobs", job_id)
