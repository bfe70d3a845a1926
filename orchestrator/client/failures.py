"""Turns what goes wrong between a client and its server into a cause and a remedy."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterator

import aiohttp
import orjson

from orchestrator.errors import (
    BerthError,
    Conflict,
    Fault,
    Forbidden,
    InvalidInput,
    NotFound,
    TooLarge,
    Unavailable,
)
from orchestrator.timing import backoff

DEFAULT_SERVER = "http://127.0.0.1:8765"

_PATIENCE_SECONDS = 120  # How long a broken stream is tried again, as during a restart.
_ERRORS = {each.status: each for each in (Forbidden, NotFound, Conflict, TooLarge, Unavailable)}


@contextlib.contextmanager
def explained(server: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        problem = f"{server} is not a server's URL."
        raise InvalidInput.of(problem, f"Write it as {DEFAULT_SERVER}.") from None
    except aiohttp.ClientConnectorCertificateError as error:
        message = f"Cannot trust {server}: {error.certificate_error}"
        remedy = "Set SSL_CERT_FILE to the certificate of its authority."
        raise BerthError(message, remedy=remedy, code="untrusted_server") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = os.strerror(n) if (n := getattr(error, "errno", None)) and n > 1 else error
        raise Unavailable(
            f"Cannot reach Berth at {server}: {str(cause) or 'it does not answer'}.",
            remedy="Start one with `berth serve`, or set --server or BERTH_SERVER.",
        ) from None


def refusal(server: str, status: int, body: bytes) -> BerthError:
    try:
        problem = orjson.loads(body)
        if listed := problem.get("errors"):
            faults = (Fault(tuple(e["path"]), e["message"], e["remedy"]) for e in listed)
            return InvalidInput(faults, code=problem["code"])
        kind = _ERRORS.get(status, BerthError)
        error = kind(problem["message"], remedy=problem["remedy"], code=problem["code"])
    except (ValueError, LookupError, AttributeError):
        return not_berth(server, status)
    error.status = status
    return error


def not_berth(server: str, status: int) -> BerthError:
    kind = Unavailable if status in (502, 504) else _ERRORS.get(status, BerthError)
    message = f"{server} answered {status}, and not as Berth does."
    return kind(message, remedy="Check --server or BERTH_SERVER.")


class Retry:
    """Swallows an outage and pauses, once a stream has worked and until patience runs out."""

    def __init__(self) -> None:
        self._delays = backoff(longest=3)
        self._patience = 0.0
        self._last_end: int | None = None

    def connected(self) -> None:
        self._delays, self._patience = backoff(longest=3), _PATIENCE_SECONDS

    def ended_at(self, event_id: int) -> bool:
        """Tell whether the stream ended here the last time too."""
        is_same, self._last_end = self._last_end == event_id, event_id
        return is_same

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Unavailable) or self._patience <= 0:
            return False
        self._patience -= (delay := next(self._delays))
        await asyncio.sleep(delay)
        return True
