"""Users and their roles."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from orchestrator.errors import Forbidden
from orchestrator.status import ApiModel, JobStatus

AccessRole = Literal["viewer", "submitter", "admin"]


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
