"""What a receiver's answer means for the message that it was sent."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

MAX_RETRY_AFTER_SECONDS = 3600
_TRIES_ON_4XX, _TRIES_ON_500 = 3, 8
_TRY_LATER = frozenset({408, 425, 429})
# Slack names its error in one word. Any other body stays out of the log, as it may quote the URL.
_ERROR_NAME = re.compile(rb"[a-z]{1,20}(?:_[a-z]{1,20}){1,4}")


@dataclass(frozen=True)
class Failure:
    """Why a message was not delivered. No part of it quotes the receiver's URL."""

    cause: str  # For metrics: `timeout`, `connection`, `tls`, or a class of status, such as `5xx`.
    message: str
    remedy: str
    retry_after: float = 0  # In seconds.
    # After this many such answers in a row, the message may be at fault rather than the receiver.
    tries_before_doubt: int | None = None


def failure_of(status: int, retry_after: str, body: bytes, now: datetime) -> Failure | None:
    """Return None if the answer says that the receiver has the message."""
    if 200 <= status < 300:
        return None
    remedy, tries = "Check the receiver's own log.", None
    if 300 <= status < 400:
        remedy = "Berth follows no redirect. Give the final URL."
    elif 400 <= status < 500 and status not in _TRY_LATER:
        remedy, tries = "Check the receiver's URL, `format` and secret.", _TRIES_ON_4XX
    elif status == 500:
        tries = _TRIES_ON_500
    named = f" ({body.strip().decode()})" if _ERROR_NAME.fullmatch(body.strip()) else ""
    seconds = min(max(_seconds_in(retry_after, now), 0), MAX_RETRY_AFTER_SECONDS)
    return Failure(f"{status // 100}xx", f"It answered {status}{named}.", remedy, seconds, tries)


def _seconds_in(retry_after: str, now: datetime) -> float:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with contextlib.suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(retry_after)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return 0
