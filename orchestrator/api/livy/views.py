"""How a job looks to a Livy client."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from orchestrator.api_model import ApiModel
from orchestrator.errors import Reason
from orchestrator.spec.read.livy_names import with_livy_names
from orchestrator.status import JobStatus, State

StateName = Literal["starting", "running", "success", "dead", "killed"]

_FINAL: dict[State, StateName] = {
    State.SUCCEEDED: "success",
    State.FAILED: "dead",
    State.CANCELLED: "killed",
}


class BatchState(ApiModel):
    id: int
    state: StateName


class AppInfo(ApiModel):
    driver_log_url: str
    spark_ui_url: str | None


class Batch(BatchState):
    name: str
    owner: str | None
    proxy_user: str | None
    app_id: str = Field(description="The job's id under /v1.")
    app_info: AppInfo
    log: list[str] = Field(description="The last lines, for those who may read them.")


def state_of(job: JobStatus) -> StateName:
    """Return Livy's state. Those never go back, so a job that waits for a retry is `running`."""
    has_run = any(attempt.started_at for attempt in job.attempts)
    return _FINAL.get(job.state, "running" if has_run else "starting")


def batch_of(job: JobStatus, origin: str, proxy_user: str | None, log: list[str]) -> Batch:
    spark_ui = job.links.spark_ui or job.links.history if job.links else None
    return Batch(
        id=job.number,
        state=state_of(job),
        name=job.name,
        owner=job.user,
        proxy_user=proxy_user,
        app_id=job.id,
        app_info=AppInfo(driver_log_url=f"{origin}/v1/jobs/{job.id}/logs", spark_ui_url=spark_ui),
        log=log,
    )


def heading(job: JobStatus) -> list[str]:
    """Return the lines before the driver's. Their count is fixed, as clients page by number.

    The first says how the job stands now: Airflow's triggerer reads only a log's first page.
    """
    status = f"Job {job.id}: {job.state}."
    if reason := _reason_to_show(job):
        gist = reason.message.partition("\nIts last lines:")[0]
        status += f" {reason.code}: {gist} Remedy: {with_livy_names(reason.remedy)}"
    notes = [status, *(f"Warning: {warning}" for warning in job.warnings)]
    return [f"berth: {' '.join(note.split())}" for note in notes]


def ending(job: JobStatus) -> list[str]:
    """Return the lines after the driver's, once it can print no more."""
    if not (job.state.is_final and (reason := _reason_to_show(job))):
        return []
    text = f"{reason.code}: {reason.message}\nRemedy: {with_livy_names(reason.remedy)}"
    return [f"berth: {line}" for line in text.splitlines()]


def _reason_to_show(job: JobStatus) -> Reason | None:
    return job.reason if job.state is not State.CANCELLED else None
