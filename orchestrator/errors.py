"""Berth's errors and reasons. Each has a cause and a remedy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

FieldPath = tuple[str | int, ...]


def field_name(path: FieldPath) -> str:
    """Write a path as text, such as `executor.memory` or `args[0]`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


@dataclass(frozen=True)
class Reason:
    """Why a job waits or failed, or why a request was refused.

    `code` is stable, for programs to match on. `message` and `remedy` are for people.
    Anyone who sees the job may read `message`. If there is more to say that quotes the job's output
    or its values, `private_message` is the whole message as its owner reads it. The API sends that
    as `message`, so in what a client receives `private_message` is always None.
    """

    code: str
    message: str
    remedy: str
    # `exclude` has pydantic leave it out of JSON, unless a model asks for it.
    private_message: str | None = field(default=None, repr=False, metadata={"exclude": True})

    def with_text(self, *, before: str = "", after: str = "") -> Reason:
        """Put text that anyone may read around both messages."""
        private = self.private_message and f"{before}{self.private_message}{after}"
        return replace(self, message=f"{before}{self.message}{after}", private_message=private)

    def for_owner(self) -> Reason:
        """Return the reason as the job's owner reads it, with the private text in `message`."""
        return Reason(self.code, self.private_message or self.message, self.remedy)

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "remedy": self.remedy}


@dataclass(frozen=True)
class Fault:
    """An error or a warning about one field of a job, a config or a request.

    `path` holds the keys and list indexes that lead to the field, and is empty for a whole
    document. `problem` says what is wrong, and `fix` what to do. `source` and `line` give the file
    and the line, where they are known. `str(fault)` has all of these.
    """

    path: FieldPath
    problem: str
    fix: str
    source: str | None = None
    line: int | None = None

    @property
    def field(self) -> str:
        """The path as text, such as `executor.memory` or `args[0]`."""
        return field_name(self.path)

    @property
    def summary(self) -> str:
        """The place and the problem, without the fix: `job.yaml:3: retries: ...`."""
        place = self.source
        if self.line:
            place = f"{self.source}:{self.line}" if self.source else f"line {self.line}"
        return ": ".join(part for part in (place, self.field, self.problem) if part)

    def __str__(self) -> str:
        return f"{self.summary} {self.fix}"


class BerthError(Exception):
    """The base of the errors that a user can act on. The API and the command line both show it.

    `code` is stable, for programs to match on, and `status` is the HTTP status that it is sent as.
    `private_message` is as in `Reason`, for an error that becomes a job's reason.
    """

    code = "error"
    status = 500

    def __init__(
        self,
        message: str,
        *,
        remedy: str,
        code: str | None = None,
        private_message: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.message = message
        self.remedy = remedy
        self.private_message = private_message

    @classmethod
    def from_reason(cls, reason: Reason) -> Self:
        return cls(
            reason.message,
            remedy=reason.remedy,
            code=reason.code,
            private_message=reason.private_message,
        )

    @property
    def reason(self) -> Reason:
        return Reason(self.code, self.message, self.remedy, self.private_message)

    def to_json(self) -> dict[str, Any]:
        return self.reason.to_json()


class InvalidInput(BerthError):
    """A file, a request or a flag is wrong. `faults` holds everything that was found."""

    code = "invalid_input"
    status = 422

    def __init__(self, faults: Iterable[Fault], *, code: str | None = None) -> None:
        self.faults = tuple(dict.fromkeys(faults))
        super().__init__(
            "\n".join(fault.summary for fault in self.faults),
            remedy="\n".join(fault.fix for fault in self.faults),
            code=code,
        )

    @classmethod
    def of(
        cls, problem: str, fix: str, *, path: FieldPath = (), source: str | None = None
    ) -> InvalidInput:
        """Make the error for a single fault."""
        return cls([Fault(path, problem, fix, source)])

    def to_json(self) -> dict[str, Any]:
        errors = [
            {
                "field": fault.field,
                "path": fault.path,
                "line": fault.line,
                "message": fault.problem,
                "remedy": fault.fix,
            }
            for fault in self.faults
        ]
        return {**super().to_json(), "errors": errors}


class BadRequest(BerthError):
    """A request's parameters or its body cannot be understood."""

    code = "bad_request"
    status = 400


class Forbidden(BerthError):
    """The caller's token does not allow this."""

    code = "forbidden"
    status = 403


class NotFound(BerthError):
    """There is no such job, bundle or other resource."""

    code = "not_found"
    status = 404


class Conflict(BerthError):
    """The request conflicts with what is stored, as when a key is reused for another job."""

    code = "conflict"
    status = 409


class TooLarge(BerthError):
    """A request or a bundle is over its size limit."""

    code = "too_large"
    status = 413


class TooMany(BerthError):
    """A limit on requests or on queued jobs has been reached. Trying again later may work."""

    code = "too_many"
    status = 429


class Unavailable(BerthError):
    """Something that Berth depends on does not answer. Trying again later may work."""

    code = "unavailable"
    status = 503
