"""What the scheduler holds in memory of an attempt that it follows."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.access.redaction import Redactor
from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.records import JobRecord
from simulator import Gang


@dataclass(frozen=True)
class OpenAttempt:
    """A job's last attempt, from its admission until nothing of it exists."""

    job: JobRecord
    plan: Plan
    gang: Gang
    redactor: Redactor
    # Set if no plan was stored and none could be made. `plan` is then only a placeholder.
    cannot_launch: Reason | None = None

    @property
    def executors(self) -> int:
        """How many executors it counted for when it was begun or adopted."""
        return self.job.attempt.allowance or self.gang.executors
