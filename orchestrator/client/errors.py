"""Converts connection failures and error responses to a BerthError, with a remedy."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from http import HTTPStatus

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
    TooMany,
    Unavailable,
)

DEFAULT_SERVER = "http://127.0.0.1:8765"

_ERROR_BY_STATUS = {
    each.status: each for each in (Forbidden, NotFound, Conflict, TooLarge, TooMany, Unavailable)
}


@contextlib.contextmanager
def translate_connection_errors(server: str) -> Iterator[None]:
    """Raise aiohttp's errors and timeouts in the block as BerthErrors."""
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


def error_from_response(server: str, status: int, body: bytes) -> BerthError:
    """Rebuild the error that the server sent."""
    try:
        problem = orjson.loads(body)
        if listed := problem.get("errors"):
            faults = (Fault(tuple(e["path"]), e["message"], e["remedy"]) for e in listed)
            return InvalidInput(faults, code=problem["code"])
        message, remedy, code = problem["message"], problem["remedy"], problem["code"]
        error = (
            InvalidInput([Fault((), message, remedy)], code=code)
            if status == HTTPStatus.BAD_REQUEST
            else _ERROR_BY_STATUS.get(status, BerthError)(message, remedy=remedy, code=code)
        )
    except (ValueError, LookupError, AttributeError):
        return unexpected_response(server, status)
    error.status = status
    return error


def closed_error() -> BerthError:
    return BerthError("This client is closed.", remedy="Make a new client.")


def unexpected_response(server: str, status: int) -> BerthError:
    """Return the error for a response that is not Berth's, such as a proxy's error page."""
    kind = Unavailable if status in (502, 504) else _ERROR_BY_STATUS.get(status, BerthError)
    message = f"{server} answered {status}, and not as Berth does."
    return kind(message, remedy="Check --server or BERTH_SERVER.")
