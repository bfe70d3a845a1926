"""Decides who may open a job's Spark UI, and where that is once the job has ended."""

from __future__ import annotations

from datetime import datetime

from orchestrator.access.identity import ANYONE, Grant, Token
from orchestrator.access.ui_ticket import LIFETIME, UiTicket
from orchestrator.errors import Conflict, Forbidden
from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.spec import Config
from orchestrator.store import Store

# With no tokens, whoever reaches the server may have any ticket, so a key would protect nothing.
_NO_KEY = b""
_GET_ANOTHER = "Get a new link from Berth's page, or with `berth ui ID`."


async def issue_ticket(context: RequestContext, job: JobRecord) -> tuple[str, datetime]:
    """Return a ticket for the caller, and when it expires."""
    caller, expires_at = context.caller, context.clock.now() + LIFETIME
    token_id, key = "", _NO_KEY
    if isinstance(caller, Token):
        if not (found := await context.store.tokens.find_with_key(caller.id)):
            raise Forbidden("This token has just been revoked.", remedy="Ask for another.")
        token_id, key = caller.id, found[1]
        expires_at = min(expires_at, caller.expires_at or expires_at)
    ticket = UiTicket(job.id, expires_at.replace(microsecond=0), token_id)
    return ticket.signed(key), ticket.expires_at


async def redeem_ticket(store: Store, config: Config, now: datetime, text: str) -> JobRecord:
    """Return the ticket's job, or raise Forbidden unless its token may read that job now."""
    ticket = UiTicket.claimed_by(text)
    holder = ticket and await _holder_of(store, ticket, text)
    if not (ticket and holder):
        message = "This link is not valid, or the token that it was made for has been revoked."
        raise Forbidden(message, remedy=_GET_ANOTHER, code="bad_ticket")
    if ticket.expires_at <= now or (isinstance(holder, Token) and holder.has_expired(now)):
        raise Forbidden("This link has expired.", remedy=_GET_ANOTHER, code="ticket_expired")
    job = await store.get_job(ticket.job_id)
    holder.under(config).require_reader(job)
    return job


def history_url(job: JobRecord) -> str:
    """Return where the history server shows a job that has ended, or raise Conflict."""
    for attempt in reversed(job.attempts):
        if url := attempt.links and attempt.links.history:
            return url if "://" in url else f"http://{url}"
    raise Conflict(
        f"The job {job.id} has ended, and its Spark UI with it. It has no history server.",
        remedy=f"Read `berth logs {job.id}`. For later jobs on Kubernetes, set `historyServerUrl` "
        "in the config.",
        code="job_ended",
    )


async def _holder_of(store: Store, ticket: UiTicket, text: str) -> Grant | None:
    if not await store.tokens.exist():
        return ANYONE if ticket.is_signed(text, _NO_KEY) else None
    found = await store.tokens.find_with_key(ticket.token_id)
    return found[0] if found and ticket.is_signed(text, found[1]) else None
