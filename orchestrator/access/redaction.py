"""Keeps secrets out of what Berth saves and shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.plan.explain import Origin
from orchestrator.spec import Config, Job
from orchestrator.spec.config import Defaults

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


@dataclass(frozen=True)
class Redactor:
    """Replaces known secrets in a job's output."""

    secrets: tuple[bytes, ...] = ()  # The longest first, as one may hold another.

    @classmethod
    def for_plan(cls, plan: Plan, *environs: Mapping[str, str]) -> Redactor:
        """Return one for a plan's secrets. On `local`, `environs` have those that Secrets give."""
        variables = [*plan.driver.env, *plan.executor.env]
        named = [*plan.conf.items(), *((v["name"], v.get("value", "")) for v in variables)]
        local = (value for each in environs for value in local_secrets(plan, each).values())
        return cls._of([*_secrets_among(named), *local])

    @classmethod
    def for_settings(cls, config: Config, job: Job, environ: Mapping[str, str]) -> Redactor:
        """Return one for the secrets of every layer, for an attempt whose plan is not known."""
        layers = [each.to_json() for each in (*_layers(config), job)]
        named = list(_named_values("", layers))
        from_secrets = (environ.get(name, "") for name, value in named if value is None)
        texts = ((name, value) for name, value in named if value is not None)
        return cls._of([*_secrets_among(texts), *from_secrets])

    @classmethod
    def _of(cls, secrets: Iterable[str]) -> Redactor:
        return cls(_longest_first(each.encode() for each in secrets if len(each) >= _SHORTEST))

    def __or__(self, other: Redactor) -> Redactor:
        return Redactor(_longest_first((*self.secrets, *other.secrets)))

    def hide(self, data: bytes) -> bytes:
        for secret in self.secrets:
            data = data.replace(secret, REDACTED)
        return data

    def may_be_cut(self, data: bytes) -> bool:
        """Tell whether the data ends with what could be the start of a secret."""
        return any(data.endswith(s[:length]) for s in self.secrets for length in range(1, len(s)))

    def reason(self, reason: Reason) -> Reason:
        private = reason.private_message and self.text(reason.private_message)
        return Reason(reason.code, self.text(reason.message), self.text(reason.remedy), private)

    def text(self, text: str) -> str:
        return self.hide(text.encode(errors="replace")).decode(errors="replace")


def local_secrets(plan: Plan, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the server's variables that, on `local`, take the place of the plan's Secrets."""
    variables = (*plan.driver.env, *plan.executor.env)
    names = (each["name"] for each in variables if "secretKeyRef" in each.get("valueFrom", {}))
    return {name: environ[name] for name in names if name in environ}


def _longest_first(secrets: Iterable[bytes]) -> tuple[bytes, ...]:
    return tuple(sorted(set(secrets), key=len, reverse=True))


def _layers(config: Config) -> list[Defaults]:
    return [config.plugins, config.defaults, *(each.defaults for each in config.queues.values())]


def _named_values(name: str, value: Any) -> Iterator[tuple[str, str | None]]:
    """Yield each text within a layer's JSON, with the key or the variable that it is the value of.

    A variable that comes from a Secret has None for its text.
    """
    if isinstance(value, list):
        for item in value:
            yield from _named_values("", item)
    elif isinstance(value, dict) and ("secretKeyRef" in value or {"secret", "key"} <= value.keys()):
        yield name, None
    elif isinstance(value, dict):
        for key, item in value.items():
            is_of_variable = key in ("value", "valueFrom")
            yield from _named_values(str(value.get("name", "")) if is_of_variable else key, item)
    elif isinstance(value, str) and not _REFERENCE.search(name):
        yield name, value


def _secrets_among(named_values: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in named_values:
        if _SECRET_NAME.search(name):
            yield value
        yield from (m[1] or m[2].strip("\"'") for m in _WITHIN_A_VALUE.finditer(value))


def without_secrets(origins: Iterable[Origin], plan: Plan, config: Config) -> list[Origin]:
    """Redact a plan's values, for showing.

    Unlike in a log, each value has a name here, so short secrets and all of `envFromEnv` go too.
    """
    from_berth = {name for layer in _layers(config) for name in layer.env_from_env}
    redactor, mark = Redactor.for_plan(plan), REDACTED.decode()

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
