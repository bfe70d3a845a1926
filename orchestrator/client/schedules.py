"""The calls of `Client` that concern schedules."""

from __future__ import annotations

from collections.abc import AsyncIterator
from datetime import date
from pathlib import Path

from orchestrator.client.base import JSON_HEADERS, BaseClient, OnProgress, path_of, read_job
from orchestrator.client.requests import JobSource, Time, idempotency_header, name_in, to_json
from orchestrator.errors import InvalidInput
from orchestrator.schedule_status import Backfill, ScheduleStatus, Slot


class ScheduleCalls(BaseClient):
    async def apply_schedule(
        self,
        job: JobSource,
        *,
        base: str | Path | None = None,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
    ) -> ScheduleStatus:
        """Create a schedule, or change the one of its name. It is given as a job is to `submit`.

        A dry run checks it, and returns it as it would be.
        """
        body = await read_job(job, base, pack=True, wants_schedules=True)
        if not (name := body.name or name_in(job)):
            raise InvalidInput.of("A schedule needs a name.", "Add one.", path=("name",))
        if body.archive:
            await self.upload(body.archive, on_progress=on_progress)
        query = {"dryRun": "true"} if dry_run else {}
        with body.locating:
            answer = await self._request_json(
                "PUT", _path(name), data=body.data, headers=JSON_HEADERS, params=query
            )
        return ScheduleStatus.model_validate(answer)

    async def schedules(self) -> AsyncIterator[ScheduleStatus]:
        """Yield every schedule, by name."""
        async for item in self._items("GET", "/v1/schedules", [], None):
            yield ScheduleStatus.model_validate(item)

    async def schedule(self, name: str) -> ScheduleStatus:
        """Return a schedule, with its next five times and its last 20 slots."""
        return ScheduleStatus.model_validate(await self._request_json("GET", _path(name)))

    async def slots(self, name: str, *, limit: int | None = None) -> AsyncIterator[Slot]:
        """Yield a schedule's slots, newest first."""
        async for item in self._items("GET", f"{_path(name)}/slots", [], limit):
            yield Slot.model_validate(item)

    async def pause_schedule(self, name: str) -> ScheduleStatus:
        """Have a schedule skip its slots. Its unfinished jobs carry on."""
        answer = await self._request_json("POST", f"{_path(name)}/pause")
        return ScheduleStatus.model_validate(answer)

    async def resume_schedule(self, name: str) -> ScheduleStatus:
        """Let a paused schedule run again, from its next slot."""
        answer = await self._request_json("POST", f"{_path(name)}/resume")
        return ScheduleStatus.model_validate(answer)

    async def run_schedule(self, name: str, *, idempotency_key: str | None = None) -> Slot:
        """Queue a schedule's job now, even in a pause, and return the slot that holds its id."""
        headers = idempotency_header(idempotency_key)
        answer = await self._request_json("POST", f"{_path(name)}/run", headers=headers)
        return Slot.model_validate(answer)

    async def backfill(
        self, name: str, start: Time, end: Time, *, dry_run: bool = False
    ) -> Backfill:
        """Queue a job for each slot from `start` to `end`, inclusive, that has had none.

        A time with no zone is in the schedule's, and a date stands for its whole day. A dry run
        returns the slots, with no jobs.
        """
        span = {"from": start, "to": end}
        body = to_json(
            {key: it.isoformat() if isinstance(it, date) else it for key, it in span.items()}
        )
        answer = await self._request_json(
            "POST",
            f"{_path(name)}/backfill",
            data=body,
            headers=JSON_HEADERS,
            params={"dryRun": str(dry_run)},
        )
        return Backfill.model_validate(answer)

    async def delete_schedule(self, name: str) -> ScheduleStatus:
        """Delete a schedule and its slots, and return it as it was. Its jobs carry on."""
        return ScheduleStatus.model_validate(await self._request_json("DELETE", _path(name)))


def _path(name: str) -> str:
    return path_of("schedules", name)
