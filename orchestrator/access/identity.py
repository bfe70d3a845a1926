"""Users and their roles."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, Self, TypeVar, cast

from pydantic import Field

from orchestrator.api_model import ApiModel
from orchestrator.errors import Forbidden
from orchestrator.records import JobRecord
from orchestrator.schedule_status import ScheduleStatus
from orchestrator.spec import Config
from orchestrator.status import AttemptStatus, Event, JobStatus

AccessRole = Literal["viewer", "submitter", "admin"]
Owned = TypeVar("Owned", bound=JobStatus | Event)
WithReason = TypeVar("WithReason", bound=JobStatus | AttemptStatus | Event)


class Grant(ApiModel):
    """Who a caller is, and what their token allows."""

    user: str | None  # None on a server that has no tokens.
    role: AccessRole
    queues: tuple[str, ...] = ()  # The first is the default. With none, any may be used.
    # With none, a submitter gets what the config gives, and an admin may choose.
    namespaces: tuple[str, ...] = ()
    service_accounts: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()  # With none, any may be used.
    # The queues with `sharedAccess` that it may submit to. They follow the config, not the token.
    shared_queues: frozenset[str] = Field(default=frozenset(), exclude=True)

    def under(self, config: Config) -> Self:
        """Return the grant with the access that this config's shared queues add."""
        shared = frozenset(
            name
            for name, queue in config.queues.items()
            if queue.shared_access and self.role == "submitter" and name in (self.queues or [name])
        )
        is_same = shared == self.shared_queues
        return self if is_same else self.model_copy(update={"shared_queues": shared})

    def may_read(self, job: JobStatus | Event | ScheduleStatus) -> bool:
        """Tell whether the caller may read the job's log, config, arguments and private text."""
        return self.role == "admin" or self.user == job.user or job.queue in self.shared_queues

    def view_of(self, subject: Owned) -> Owned:
        """Return a job or an event to send, with its private text if the caller may read it."""
        return _for_owner(subject) if self.may_read(subject) else subject

    def require_admin(self, deed: str) -> None:
        if self.role != "admin":
            raise Forbidden(
                f"Only an admin may {deed}.", remedy="Ask one, or use an admin's token."
            )

    def require_submitter(self) -> None:
        if self.role == "viewer":
            raise Forbidden("A viewer may only look.", remedy="Ask for a submitter's token.")

    def require_reader(self, job: JobStatus | ScheduleStatus) -> None:
        if not self.may_read(job):
            remedy = (
                "Ask its owner, or an admin. A queue with `sharedAccess` lets a team share jobs."
            )
            subject = f"job {job.id}" if isinstance(job, JobStatus) else f"schedule {job.name}"
            raise Forbidden(f"The {subject} is not {self.user}'s.", remedy=remedy)

    def require_control(self, job: JobStatus | ScheduleStatus) -> None:
        """Raise Forbidden unless the caller may stop, run or change a job or a schedule."""
        self.require_submitter()
        self.require_reader(job)


class Token(Grant):
    """A token's record, without its secret. Its fields are a stored format."""

    id: str
    created_at: datetime
    revoked_at: datetime | None = None
    expires_at: datetime | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


ANYONE = Grant(user=None, role="admin")


def _for_owner(subject: WithReason) -> WithReason:
    changes: dict[str, object] = {"reason": subject.reason and subject.reason.for_owner()}
    if isinstance(subject, JobStatus):
        changes["attempts"] = tuple(map(_for_owner, subject.attempts))
    if isinstance(subject, JobRecord):
        changes["args"] = subject.private_args
    return cast("WithReason", subject.model_copy(update=changes))
