"""Keeps secrets out of what Berth saves, and a job's output from those who may not read its log."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.status import AttemptStatus, Event, JobStatus

Explained = TypeVar("Explained", bound=Event | JobStatus | AttemptStatus)

REDACTED = b"[redacted]"
_SHORTEST = 6  # Hiding every `1` or `true` would ruin a log, and protect nothing.
_SECRET_NAME = re.compile(r"secret|passw|token|credentials?$|(access|api|private)[._-]?key", re.I)
_WITHIN_A_VALUE = re.compile(r"://[^/@:\s]*:([^/@\s]+)@|(?:passw\w*|secret|token)=([^\s&;]+)", re.I)
_FROM_THE_LOG = re.compile(
    r"(The driver (?:exited with status \d+|failed)|could not be fetched).*", re.S
)


@dataclass(frozen=True)
class Redactor:
    secrets: tuple[bytes, ...] = ()  # The longest first, as one may hold another.

    @classmethod
    def for_plan(cls, plan: Plan, environ: Mapping[str, str]) -> Redactor:
        found = {each.encode() for each in _secrets(plan, environ) if len(each) >= _SHORTEST}
        return cls(tuple(sorted(found, key=len, reverse=True)))

    def hide(self, data: bytes) -> bytes:
        for secret in self.secrets:
            data = data.replace(secret, REDACTED)
        return data

    def may_be_cut(self, data: bytes) -> bool:
        """Tell whether the data ends with what could be the start of a secret."""
        return any(data.endswith(s[:length]) for s in self.secrets for length in range(1, len(s)))

    def reason(self, reason: Reason) -> Reason:
        message = self.hide(reason.message.encode(errors="replace")).decode(errors="replace")
        return replace(reason, message=message)


def _secrets(plan: Plan, environ: Mapping[str, str]) -> Iterator[str]:
    variables = [*plan.driver.env, *plan.executor.env]
    # On `local`, Berth's own variable stands for a Secret. On a cluster it never sees the value.
    yield from (
        environ.get(v["name"], "") for v in variables if "secretKeyRef" in v.get("valueFrom", {})
    )
    for name, value in (*plan.conf.items(), *((v["name"], v.get("value", "")) for v in variables)):
        if _SECRET_NAME.search(name):
            yield value
        yield from (match[1] or match[2] for match in _WITHIN_A_VALUE.finditer(value))


def for_others(subject: Explained) -> Explained:
    """A reason quotes the driver's last lines, which only the job's owner may read."""
    changes: dict[str, object] = {}
    if reason := subject.reason:
        changes["reason"] = replace(reason, message=_FROM_THE_LOG.sub(r"\1.", reason.message))
    if isinstance(subject, JobStatus):
        changes["attempts"] = tuple(map(for_others, subject.attempts))
    return cast("Explained", subject.model_copy(update=changes))
