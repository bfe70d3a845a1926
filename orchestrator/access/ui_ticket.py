"""Tickets, each of which opens one job's Spark UI for a time, with the rights of one token."""

from __future__ import annotations

import hmac
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

LIFETIME = timedelta(hours=8)

# It is one segment of a path. Spark's scripts misread a segment that is `proxy` or `history`.
_TEXT = re.compile(r"([a-z0-9]{1,64})-([0-9]{1,11})-((?:[0-9a-f]{2}){0,128})-[0-9a-f]{32}")


@dataclass(frozen=True)
class UiTicket:
    job_id: str
    expires_at: datetime  # A whole second.
    token_id: str  # Empty on a server that has no tokens.

    @classmethod
    def claimed_by(cls, text: str) -> UiTicket | None:
        """Return what the text says that it is. Only `is_signed` tells whether that is true."""
        if not (match := _TEXT.fullmatch(text)):
            return None
        token_id = bytes.fromhex(match[3]).decode(errors="replace")
        return cls(match[1], datetime.fromtimestamp(int(match[2]), UTC), token_id)

    def signed(self, key: bytes) -> str:
        claims = f"{self.job_id}-{self.expires_at.timestamp():.0f}-{self.token_id.encode().hex()}"
        return f"{claims}-{hmac.digest(key, f'spark-ui {claims}'.encode(), 'sha256')[:16].hex()}"

    def is_signed(self, text: str, key: bytes) -> bool:
        return hmac.compare_digest(text, self.signed(key))
