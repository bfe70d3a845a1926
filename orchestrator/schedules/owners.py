"""Finds the rights that a schedule's jobs run with."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from orchestrator.access.identity import ANYONE, Grant, Token
from orchestrator.schedules.records import ScheduleRecord


def grants_of_owner(
    schedule: ScheduleRecord, tokens: Sequence[Token], now: datetime
) -> Sequence[Grant]:
    """Return the owner's tokens that may submit: the one that applied it, and then the newest.

    `tokens` are all that the server has had, oldest first.
    """
    if not tokens:
        return [ANYONE]
    valid = (
        token
        for token in reversed(tokens)
        if token.user == schedule.user
        and token.role != "viewer"
        and not (token.revoked_at or token.has_expired(now))
    )
    return sorted(valid, key=lambda token: token.id != schedule.token_id)
