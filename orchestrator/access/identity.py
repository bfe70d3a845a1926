"""Users and their roles."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, TypeVar, cast

from orchestrator.errors import Forbidden
from orchestrator.status import ApiModel, AttemptStatus, Event, JobStatus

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

    def may_read(self, owner: str | None) -> bool:
        return self.role == "admin" or self.user == owner

    def view_of(self, subject: Owned) -> Owned:
        """Return a job or an event to send, with its private text if the caller may read it."""
        return _for_owner(subject) if self.may_read(subject.user) else subject

    def require_submitter(self) -> None:
        if self.role == "viewer":
            raise Forbidden("A viewer may only look.", remedy="Ask for a submitter's token.")

    def require_owner(self, job: JobStatus) -> None:
        if not self.may_read(job.user):
            remedy = "Ask its owner, or an admin."
            raise Forbidden(f"The job {job.id} is not {self.user}'s.", remedy=remedy)


class Token(Grant):
    """A token's record, without its secret. Its fields are a stored format."""

    id: str
    created_at: datetime
    revoked_at: datetime | None = None


ANYONE = Grant(user=None, role="admin")


def _for_owner(subject: WithReason) -> WithReason:
    changes: dict[str, object] = {"reason": subject.reason and subject.reason.for_owner()}
    if isinstance(subject, JobStatus):
        changes["attempts"] = tuple(map(_for_owner, subject.attempts))
    return cast("WithReason", subject.model_copy(update=changes))
