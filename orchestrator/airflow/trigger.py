"""The trigger, which follows a deferred task's job."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from orchestrator.airflow.errors import BerthTaskError, error_of_call, error_of_job
from orchestrator.airflow.hook import BerthHook, Server
from orchestrator.airflow.saved_progress import SavedProgress
from orchestrator.airflow.task_log import TaskLog
from orchestrator.airflow.task_states import is_in_state
from orchestrator.errors import BerthError, Reason
from orchestrator.workflows.following import Follower
from orchestrator.workflows.task_jobs import TaskJobs


class BerthTrigger(BaseTrigger):
    """Writes a job's output to the task's log, and fires once the job has ended.

    Its arguments are stored in Airflow's database, so it looks the token up by `berth_conn_id`.
    """

    def __init__(self, job_id: str, key: str, berth_conn_id: str, poll_interval: float) -> None:
        super().__init__()
        self.job_id, self.key = job_id, key
        self.berth_conn_id, self.poll_interval = berth_conn_id, poll_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = "job_id", "key", "berth_conn_id", "poll_interval"
        return f"{__name__}.BerthTrigger", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            error = await self._follow()
        except BerthError as refusal:
            error = error_of_call(refusal, self.berth_conn_id, self.job_id)
        failure = error and {"text": str(error), "reason": error.reason.to_json()}
        yield TriggerEvent({"job_id": self.job_id, "failure": failure})

    async def on_kill(self) -> None:
        # Airflow also calls this when another triggerer has taken the trigger over. If the task was
        # cleared and has deferred again since, its new try has cancelled this job.
        if await is_in_state(self.task_instance, "deferred"):
            return
        log = TaskLog(self.log)
        async with (await self._server()).client() as client:
            await log.cancelling(TaskJobs(client, self.key, log.warn, only=self.job_id))

    async def _follow(self) -> BerthTaskError | None:
        log = TaskLog(self.log)
        saved = SavedProgress(self.task_instance, self.job_id, log)
        async with (await self._server()).client() as client:
            follower = Follower(client, self.job_id, await saved.load(), log.write, log.warn)
            return error_of_job(await follower.follow(self.poll_interval, saved.save))

    async def _server(self) -> Server:
        # In a thread, as a secrets backend may block.
        return await asyncio.to_thread(BerthHook(self.berth_conn_id).server)


def error_of_event(event: dict[str, Any]) -> BerthTaskError | None:
    """Return the error that the trigger fired with, unless the job succeeded."""
    if not (failure := event["failure"]):
        return None
    return BerthTaskError(failure["text"], Reason(**failure["reason"]), event["job_id"])
