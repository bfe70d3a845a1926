"""The error with which a task fails."""

from __future__ import annotations

from airflow.sdk.exceptions import AirflowException

from orchestrator.errors import BerthError, InvalidInput, Reason
from orchestrator.status import JobStatus, State


class BerthTaskError(AirflowException):
    """A job did not succeed, or could not be submitted or followed.

    `reason` has the `code`, the `message` and the `remedy`. `job_id` is None if there is no job.
    """

    def __init__(self, text: str, reason: Reason, job_id: str | None = None) -> None:
        super().__init__(text, reason, job_id)  # So that it can be copied and pickled.
        self.reason, self.job_id = reason, job_id

    def __str__(self) -> str:
        return str(self.args[0])


def error_of_job(job: JobStatus) -> BerthTaskError | None:
    """Return the error for a job that has ended, unless it succeeded."""
    if job.state is State.SUCCEEDED:
        return None
    reason = job.reason or Reason(job.state, "It gave no reason.", "Read its log.")
    ended = "was cancelled" if job.state is State.CANCELLED else "failed"
    return BerthTaskError(f"The job {job.id} {ended}. {_explained(reason)}", reason, job.id)


def error_of_call(error: BerthError, conn_id: str, job_id: str | None = None) -> BerthTaskError:
    """Return the error for a job that could not be submitted or, if it has an id, followed."""
    what = f"follow the job {job_id}" if job_id else "submit the job"
    if isinstance(error, InvalidInput):
        why = "\n".join([f"{error.code}:", *map(str, error.faults)])
    else:
        why = _explained(error.reason)
    text = f"Cannot {what} with the connection {conn_id!r}. {why}"
    return BerthTaskError(text, error.reason, job_id)


def error_of_stop(job_id: str | None) -> BerthTaskError:
    reason = Reason("task_stopped", "The task was stopped.", "Clear it to run the job again.")
    return BerthTaskError(_explained(reason), reason, job_id)


def _explained(reason: Reason) -> str:
    return f"{reason.code}: {reason.message}\nRemedy: {reason.remedy}"
