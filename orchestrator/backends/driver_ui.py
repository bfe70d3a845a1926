"""What the backends share in reaching a driver's Spark UI: its answers, limits and errors.

A job's author controls what the UI's port serves, so an answer is never trusted.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import aiohttp

from orchestrator.errors import BadRequest, BerthError, Unavailable
from orchestrator.records import AttemptRecord

MAX_BODY_BYTES = 16 * 2**20
MAX_TARGET_LENGTH = 8000
TIME_LIMIT = aiohttp.ClientTimeout(total=30, sock_connect=5)
NO_HEADERS: Mapping[str, str] = MappingProxyType({})
UNCOMPRESSED = MappingProxyType({"Accept-Encoding": "identity"})

# Spark's paths need no more. With no `%`, `;`, `\`, empty segment or segment that starts with a
# dot, every server on the way reads a path alike.
_TARGET = re.compile(r"(?=/)(/[\w~@:+=,-][\w~@:+=,.-]*)*/?(\?[!\"$-~]*)?", re.ASCII)


@dataclass(frozen=True)
class UiResponse:
    """What the UI answered. Header names are in lower case, and a redirect to itself is a path."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class NoUi(BerthError):
    """Berth cannot reach this attempt's UI, and trying again won't help."""

    code = "no_ui"
    status = 409


class UiUnavailable(Unavailable):
    code = "ui_unavailable"


class UiAnswerTooLarge(BerthError):
    code = "ui_answer_too_large"
    status = 502


def is_plain(target: str) -> bool:
    return len(target) <= MAX_TARGET_LENGTH and _TARGET.fullmatch(target) is not None


def check_request(attempt: AttemptRecord, target: str) -> None:
    """Raise BadRequest unless the target is plain, and NoUi if the attempt has ended."""
    if not is_plain(target):
        raise BadRequest(
            "This is not a path of Spark's UI.",
            remedy=f"Give at most {MAX_TARGET_LENGTH:,} characters, and in the path no `%`, `;`, "
            "`//` or `/.`.",
        )
    if attempt.state.is_final:  # Another driver may have its address by now.
        raise NoUi("The attempt has ended, and its Spark UI with it.", remedy="Read its log.")


async def read_response(response: aiohttp.ClientResponse) -> UiResponse:
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            message = f"The Spark UI's answer is over {MAX_BODY_BYTES // 2**20} MiB."
            raise UiAnswerTooLarge(message, remedy="Ask for fewer rows at a time.")
    headers = {name.lower(): value for name, value in response.headers.items()}
    return UiResponse(response.status, headers, bytes(body))
