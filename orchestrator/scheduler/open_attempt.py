"""What the scheduler holds in memory of an attempt that it follows."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.access.redaction import Redactor
from orchestrator.api_model import ApiModel
from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.records import JobRecord
from orchestrator.status import State
from simulator import Gang

_NO_FIELDS: set[str] = set()  # It stays empty: records are frozen, and their copies copy it.


@dataclass(slots=True)
class OpenAttempt:
    """A job's last attempt, from its admission until nothing of it exists."""

    job: JobRecord  # Its runner keeps this current, so that no older record stays in memory.
    plan: Plan
    gang: Gang  # Kept without its manifests: a launched job is only counted and booked.
    redactor: Redactor
    # Set if no plan was stored and none could be made. `plan` is then only a placeholder.
    cannot_launch: Reason | None = None
    is_new: bool = False  # This leader began it, and so knows whether any of it has been sent.

    def __post_init__(self) -> None:
        self.gang = self.gang.without_manifests()

    def remember(self, job: JobRecord) -> None:
        """Keep the job as it is now stored."""
        self.job = job
        if job.state is State.RUNNING:
            _forget_given_fields(job)

    @property
    def executors(self) -> int:
        """How many executors it counts for."""
        return self.job.attempt.allowance or self.gang.executors


def _forget_given_fields(model: ApiModel) -> None:
    """Drop pydantic's note of which fields were given: half of a record, and never read."""
    object.__setattr__(model, "__pydantic_fields_set__", _NO_FIELDS)
    for value in vars(model).values():
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, ApiModel):
                _forget_given_fields(part)
