"""What Berth says when something is wrong: always a cause and a remedy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

FieldPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Reason:
    """Why a job waits or failed, or why a request was refused."""

    code: str
    message: str
    remedy: str

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "remedy": self.remedy}


@dataclass(frozen=True)
class Fault:
    """Something wrong, or worth a warning, at one place in a file."""

    path: FieldPath
    problem: str
    fix: str
    source: str | None = None
    line: int | None = None

    @property
    def field(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")

    @property
    def summary(self) -> str:
        place = f"{self.source}:{self.line}" if self.source and self.line else self.source
        return ": ".join(part for part in (place, self.field, self.problem) if part)

    def __str__(self) -> str:
        return f"{self.summary} {self.fix}"


class BerthError(Exception):
    """An error that the user can act on. The API and the command line render the same object."""

    code = "error"
    status = 500

    def __init__(self, message: str, *, remedy: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.message = message
        self.remedy = remedy

    @property
    def reason(self) -> Reason:
        return Reason(self.code, self.message, self.remedy)

    def to_json(self) -> dict[str, Any]:
        return self.reason.to_json()


class InvalidInput(BerthError):
    """A file, a request or a flag is wrong. It carries every fault that was found."""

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
        return cls([Fault(path, problem, fix, source)])

    def to_json(self) -> dict[str, Any]:
        errors = [
            {
                "field": fault.field,
                "path": fault.path,
                "message": fault.problem,
                "remedy": fault.fix,
            }
            for fault in self.faults
        ]
        return {**super().to_json(), "errors": errors}


class Forbidden(BerthError):
    code = "forbidden"
    status = 403


class NotFound(BerthError):
    code = "not_found"
    status = 404


class Conflict(BerthError):
    code = "conflict"
    status = 409


class TooLarge(BerthError):
    code = "too_large"
    status = 413


class TooMany(BerthError):
    code = "too_many"
    status = 429


class Unavailable(BerthError):
    """Something that Berth depends on does not answer. Trying again later may work."""

    code = "unavailable"
    status = 503
