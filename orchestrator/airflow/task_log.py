"""Writes to a task's log, from a worker or a triggerer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from orchestrator.errors import BerthError
from orchestrator.workflows.identity import KEY_LABEL
from orchestrator.workflows.task_jobs import TaskJobs

if TYPE_CHECKING:
    from airflow.sdk.types import Logger


@dataclass(frozen=True)
class TaskLog:
    """Logs text as it is: a `%` in a job's output is no format."""

    logger: Logger

    def write(self, text: str) -> None:
        self.logger.info("%s", text)

    def warn(self, text: str) -> None:
        self.logger.warning("%s", text)

    async def cancelling(self, jobs: TaskJobs) -> None:
        """Cancel a task's job, and say how that went. A failure is not the task's own error."""
        fix = f"Cancel it with: berth cancel --label {KEY_LABEL}={jobs.key}"
        try:
            for job in await jobs.cancel():
                self.write(f"The task was stopped, so its job {job.id} is now {job.state}.")
        except TimeoutError:
            self.warn(f"The task's job may still run, as Berth did not answer in time. {fix}")
        except BerthError as error:
            self.warn(f"The task's job may still run. {error.message} {fix}")
