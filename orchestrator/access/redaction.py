"""Keeps secrets out of what Berth saves and shows.

A config is redacted by name, and hides whatever might be a secret. Output and messages have no
names, so they are redacted by value, and only of values that no ordinary text would hold.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.access.matching import Matcher
from orchestrator.access.secret_names import Secrecy, secrecy_of
from orchestrator.access.secret_values import find_secrets, printed_forms
from orchestrator.errors import InvalidInput, Reason
from orchestrator.plan import Plan
from orchestrator.plan.explain import Origin
from orchestrator.spec import Config, Job

REDACTED = "[redacted]"
_ARGUMENTS_SHOWN = 4096  # In characters.
_FLAG = re.compile(r"-[\w.-]+")
_NESTED = (dict, list, tuple)
_FROM_A_SECRET = ({"secretKeyRef"}, {"secret", "key"})
_NAMED_OTHERWISE = frozenset({"value", "valueFrom", "key"})
_CONTAINER_NAME = re.compile(r"\[[^][]*+]")


@dataclass(frozen=True)
class Redactor:
    """Replaces known secrets in a job's output, and in messages about it.

    Making one costs time in proportion to the job's size, so it is work for a thread.
    """

    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    matcher: Matcher = field(default=Matcher(()), repr=False, compare=False)

    @classmethod
    def for_plan(cls, plan: Plan, *environs: Mapping[str, str]) -> Redactor:
        """Return one for a plan's secrets. On `local`, `environs` have those that Secrets give."""
        parts: list[object] = [plan.conf, plan.main, plan.args, dict(plan.deps)]
        parts += plan.operator_options, plan.staging.pip_index
        parts += plan.driver.template, plan.executor.template
        local = (value for each in environs for value in local_secrets(plan, each).values())
        return cls._among(_named_values(parts), plan.env_from_env, local)

    @classmethod
    def for_settings(cls, config: Config, job: Job, environ: Mapping[str, str]) -> Redactor:
        """Return one for the secrets of every layer, for a job whose plan is not known."""
        layers = [config.plugins, config.defaults, *(it.defaults for it in config.queues.values())]
        layers += (it.defaults for it in config.clusters.values())
        parts = [each.to_json() | {"envFromEnv": None} for each in (*layers, job)]
        named = _named_values(parts)
        local = (environ.get(name, "") for name, value in named if value is None)
        return cls._among(named, {name for it in layers for name in it.env_from_env}, local)

    @classmethod
    def _among(
        cls,
        named: Iterable[tuple[str, str | None]],
        env_from_env: Collection[str],
        known_secrets: Iterable[str],
    ) -> Redactor:
        values = {(text, _secrecy(name, env_from_env)) for name, text in named if text}
        values |= {(text, Secrecy.LIKELY) for text in known_secrets}
        values |= {
            (text[span.start : span.end], span.secrecy)
            for text, _ in values
            for span in find_secrets(text)
        }
        suspects = ((text, secrecy) for text, secrecy in values if secrecy)
        return cls._of(frozenset(form for each in suspects for form in printed_forms(*each)))

    @classmethod
    def _of(cls, secrets: frozenset[str]) -> Redactor:
        return cls(secrets, Matcher(each.encode(errors="replace") for each in secrets))

    def __or__(self, other: Redactor) -> Redactor:
        return self._of(self.secrets | other.secrets)

    def hide(self, data: bytes, start: int = 0, end: int | None = None) -> bytes:
        """Return `data[start:end]` without secrets, even those that reach beyond that part."""
        end = len(data) if end is None else end
        kept, position = list[bytes](), start
        for first, last in self.matcher.spans(data):
            if start <= first < end:
                kept += data[position:first], REDACTED.encode()
            if first < end:
                position = max(position, last)
        return b"".join([*kept, data[position:end]])

    def text(self, text: str) -> str:
        data = text.encode(errors="replace")
        return (self.hide(data) if self.secrets else data).decode(errors="replace")

    def reason(self, reason: Reason) -> Reason:
        private = reason.private_message and self.text(reason.private_message)
        return Reason(reason.code, self.text(reason.message), self.text(reason.remedy), private)


def local_secrets(plan: Plan, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the server's variables that, on `local`, take the place of the plan's Secrets."""
    variables = (*plan.driver.env, *plan.executor.env)
    names = (each["name"] for each in variables if "secretKeyRef" in each.get("valueFrom", {}))
    return {name: environ[name] for name in names if name in environ}


@contextlib.contextmanager
def redacted_faults(config: Config, job: Job) -> Iterator[None]:
    """Redact the faults that planning a job raises, since they may quote the config."""
    try:
        yield
    except InvalidInput as error:
        text = Redactor.for_settings(config, job, {}).text
        faults = (replace(it, problem=text(it.problem), fix=text(it.fix)) for it in error.faults)
        raise InvalidInput(faults, code=error.code) from None


def without_secrets(
    origins: Iterable[Origin], plan: Plan, redactor: Redactor | None = None
) -> list[Origin]:
    """Redact a plan's values, for showing. Pass the plan's `redactor`, if one has been made."""
    redactor = redactor or Redactor.for_plan(plan)
    shown = functools.partial(_shown, redactor, frozenset(plan.env_from_env))
    # A container's name, in brackets, says nothing of its fields.
    return [
        Origin(it.path, shown(_CONTAINER_NAME.sub("", it.path), it.value), it.source)
        for it in origins
    ]


def shown_arguments(args: Sequence[str], redactor: Redactor) -> tuple[str, ...]:
    """Return a job's arguments for a list of jobs: without secrets, and cut short if very long."""
    kept, room = list[str](), _ARGUMENTS_SHOWN
    for argument in _shown(redactor, (), "", args):
        if len(argument) >= room:
            return (*kept, argument[:room] + "…")
        kept.append(argument)
        room -= len(argument) + 1
    return tuple(kept)


def _shown(redactor: Redactor, env_from_env: Collection[str], name: str, value: Any) -> Any:
    if isinstance(value, str):
        return REDACTED if _secrecy(name, env_from_env) else redactor.text(_masked(value))
    if not isinstance(value, _NESTED):
        return value
    items = [_shown(redactor, env_from_env, *each) for each in _named_items(value)]
    return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items


def _masked(text: str) -> str:
    if not (spans := [(span.start, span.end) for span in find_secrets(text)]):
        return text
    kept, position = list[str](), 0
    for start, end in sorted(spans):
        if start >= position and end > start:
            kept += text[position:start], REDACTED
        position = max(position, end) if end > start else position
    return "".join([*kept, text[position:]])


def _secrecy(name: str, env_from_env: Collection[str]) -> Secrecy:
    return secrecy_of(name, at_least=Secrecy.POSSIBLE if name in env_from_env else Secrecy.NONE)


def _named_values(content: Any) -> set[tuple[str, str | None]]:
    """Return each text within JSON, with its name. A variable from a Secret has None for a text."""
    found, unread = set[tuple[str, str | None]](), [("", content)]
    for name, value in unread:
        if isinstance(value, str):
            found.add((name, value))
        elif isinstance(value, dict) and value.keys() in _FROM_A_SECRET:
            found.add((name, None))
        elif isinstance(value, _NESTED):
            unread += _named_items(value)
    return found


def _named_items(value: Any) -> Iterable[tuple[str, Any]]:
    """Return each item of an object or a list, with the name that says what the item is."""
    if not isinstance(value, dict):  # An argument is named by the flag before it.
        flags = [it if isinstance(it, str) and _FLAG.fullmatch(it) else "" for it in value]
        return zip(("", *flags), value, strict=False)
    if _NAMED_OTHERWISE.isdisjoint(value):
        return value.items()
    # A variable or a header says in `name` what its `value` is. Kubernetes's own `key` names a
    # label, a taint, or an entry of a Secret.
    own = str(value.get("name", ""))
    names = {"value": own, "valueFrom": own, "key": ""}
    return [(names.get(key, str(key)), item) for key, item in value.items()]
