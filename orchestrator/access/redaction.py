"""Keeps secrets out of what Berth saves and shows, and a job's output from other users."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.plan.explain import Origin
from orchestrator.spec import Config
from orchestrator.status import AttemptStatus, Event, JobStatus

Explained = TypeVar("Explained", bound=Event | JobStatus | AttemptStatus)

REDACTED = b"[redacted]"
_SHORTEST = 6  # Hiding every `1` or `true` would ruin a log, and protect nothing.
_SECRET_NAME = re.compile(
    r"secret|passw|token|credentials?$|authorization$|(access|account|api|private)[._-]?key", re.I
)
_WITHIN_A_VALUE = re.compile(
    r"(?:https?://(?=[^/@:\s]+@)|://[^/@:\s]*:)([^/@\s]+)@"  # A URL's password, or its token.
    r"|(?:passw\w*|pwd|secret|token|\bsig|signature|(?:access|account|api|secret)[._-]?key)"
    r"""["']?(?:=|(?<=["']): ?)("[^"]*"|'[^']*'|[^\s&;]+)""",  # In options, a query or JSON.
    re.I,
)
# These hold the name of a Secret, and not what is in it.
_REFERENCE = re.compile(r"secretName$|PullSecrets$")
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
        yield from (m[1] or m[2].strip("\"'") for m in _WITHIN_A_VALUE.finditer(value))


def without_secrets(origins: Iterable[Origin], plan: Plan, config: Config) -> list[Origin]:
    """Here a value has a name, so a short secret goes too, and so does all of `envFromEnv`."""
    layers = config.plugins, config.defaults, *(each.defaults for each in config.queues.values())
    from_berth = {name for layer in layers for name in layer.env_from_env}
    redactor, mark = Redactor.for_plan(plan, {}), REDACTED.decode()

    def masked(found: re.Match[str]) -> str:
        before = found[0][: found.start(found.lastindex or 0) - found.start()]
        return before + mark + ("@" if found[1] else "")

    def shown(name: str, value: Any) -> Any:
        if isinstance(value, dict):  # A variable or a header says in `name` what its `value` is.
            own = str(value.get("name", ""))
            return {key: shown(own if key == "value" else key, it) for key, it in value.items()}
        if isinstance(value, list | tuple):  # So does the flag before an argument.
            flags = (each if re.fullmatch(r"-[\w.-]+", str(each)) else "" for each in ("", *value))
            return [shown(flag, item) for flag, item in zip(flags, value, strict=False)]
        if not isinstance(value, str):
            return value
        if name in from_berth or (_SECRET_NAME.search(name) and not _REFERENCE.search(name)):
            return mark
        return redactor.hide(_WITHIN_A_VALUE.sub(masked, value).encode()).decode()

    # A container's name, in brackets, says nothing of its fields.
    return [replace(it, value=shown(re.sub(r"\[.*?]", "", it.path), it.value)) for it in origins]


def for_others(subject: Explained) -> Explained:
    """A reason quotes the driver's last lines, which only the job's owner may read."""
    changes: dict[str, object] = {}
    if reason := subject.reason:
        changes["reason"] = replace(reason, message=_FROM_THE_LOG.sub(r"\1.", reason.message))
    if isinstance(subject, JobStatus):
        changes["attempts"] = tuple(map(for_others, subject.attempts))
    return cast("Explained", subject.model_copy(update=changes))
