"""Submits under a retry key, which names a piece of work: it is run until one job succeeds.

The key is stored as an idempotency key, and passes from a job that failed to the next one. The
store lets one job hold a key, so requests that race start one job between them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable
from typing import Protocol

from orchestrator.errors import BadRequest, Conflict
from orchestrator.intake.context import RequestContext
from orchestrator.intake.submitting import Accepted
from orchestrator.status import State


class Submit(Protocol):
    """`submit_job`, with all its arguments but the idempotency key."""

    def __call__(self, *, key: str | None) -> Awaitable[Accepted]: ...


async def submit_under_key(
    context: RequestContext,
    submit: Submit,
    *,
    key: str | None,
    retry_key: str | None,
    dry_run: bool = False,
) -> Accepted:
    """Submit under an idempotency key, a retry key, or neither.

    A retry key's job is returned unless it failed or was cancelled, even if the request differs:
    the code may have been deployed again while that job ran.
    """
    if not retry_key:
        return await submit(key=key)
    if key:
        raise BadRequest(
            "This has both an idempotency key and a retry key.",
            remedy="Keep one. With a retry key, a repeat runs a job again if it failed.",
        )
    context.caller.require_submitter()
    # No idempotency key holds a line break, so the two kinds never meet.
    key = f"retry\n{hashlib.sha256(retry_key.encode()).hexdigest()}"
    while True:
        if found := await context.store.find_by_idempotency_key(context.own_key(key)):
            job, _ = found
            if job.state not in (State.FAILED, State.CANCELLED):
                return Accepted(job, is_new=False)
            if dry_run:
                return await submit(key=None)
            await context.store.release_idempotency_key(job)
        try:
            return await submit(key=key)
        except Conflict as error:  # A different request may have taken the key first.
            if error.code != "idempotency_key_reused":
                raise
