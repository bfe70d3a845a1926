"""The model of the config's `notify`.

A receiver's URL may be a secret, so no fault here quotes a value that might be one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from orchestrator.spec.fields import Line, Model
from orchestrator.spec.parsers import values
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue

MAX_RECEIVERS = 32
MAX_QUEUES = 100
_ON_AS_YAML_1_1_WRITES_IT = "true"


class Kind(StrEnum):
    """What a notification is about."""

    FAILED = "failed"
    SUCCEEDED = "succeeded"
    STALLED = "stalled"
    MISSED = "missed"


def _unquoted(pattern: str, what: str, fix: str) -> Callable[[Any], str]:
    """Return a parser as `values.matching` does, whose refusal leaves the value out."""

    @accepts(fragments.pattern(pattern, fix, "number", "boolean"))
    def parse(value: Any) -> str:
        if not re.fullmatch(pattern, typed := values.text(value).strip()):
            raise InvalidValue.of(f"This is not {what}.", fix)
        return typed

    return parse


_url_text = _unquoted(
    r"https?://[!-~]{1,2000}",
    "a URL",
    "Start it with http(s)://, and use up to 2,000 ASCII characters with no spaces.",
)
_variable = _unquoted(
    r"[A-Za-z_][A-Za-z0-9_.-]{0,254}",
    "a variable's name",
    "Give the name alone, as in HOOK_SECRET, with no `$`. The value goes in Berth's environment.",
)
_name = _unquoted(
    r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", "a valid name", "Use up to 63 letters, digits and `-_.`."
)


@accepts(fragments.schema_of(_url_text))
def parse_url(value: Any) -> str:
    values.check_address(url := _url_text(value))
    return url


def _one_or_more(most: int, if_left_out: str) -> BeforeValidator:
    @accepts(lambda listed: fragments.one_or_list(listed | {"minItems": 1, "maxItems": most}))
    def parse(value: Any) -> Any:
        listed = [value] if isinstance(value, str) else value
        if isinstance(listed, list) and not 1 <= len(listed) <= most:
            fix = f"List 1 to {most}, or leave it out for {if_left_out}."
            raise InvalidValue.of(f"This has {len(listed):,} items.", fix)
        return listed

    return BeforeValidator(parse)


def _as_set(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sorted(set(items)))


def _with_on_as_true(schema: fragments.Schema) -> None:
    schema["properties"][_ON_AS_YAML_1_1_WRITES_IT] = schema["properties"]["on"]


_Kind = Annotated[str, BeforeValidator(values.one_of(*(kind.value for kind in Kind)))]
_Variable = Annotated[str, BeforeValidator(_variable)]
Format = Literal["json", "slack"]


class ReceiverSettings(Model):
    """One receiver of notifications: where it is, what it is told of, and in which form."""

    model_config = ConfigDict(json_schema_extra=_with_on_as_true)

    name: Annotated[str, BeforeValidator(_name)] | None = None
    url: Annotated[str, BeforeValidator(parse_url)] | None = Field(default=None, repr=False)
    url_env: _Variable | None = None
    on: Annotated[
        tuple[_Kind, ...], AfterValidator(_as_set), _one_or_more(len(Kind), "all but `succeeded`")
    ] = ("failed", "missed", "stalled")
    queues: Annotated[
        tuple[Line, ...], AfterValidator(_as_set), _one_or_more(MAX_QUEUES, "every queue")
    ] = ()
    secret_env: _Variable | None = None
    format: Annotated[Format, BeforeValidator(values.one_of("json", "slack"))] = "json"

    @model_validator(mode="before")
    @classmethod
    def _true_means_on(cls, content: Any) -> Any:
        """Helm, and other tools that follow YAML 1.1, read a bare `on` as true and write it so."""
        if not isinstance(content, dict | cls):
            raise InvalidValue.of("A receiver is a mapping.", "Write it as `{url: URL}`.")
        if not isinstance(content, dict) or _ON_AS_YAML_1_1_WRITES_IT not in content:
            return content
        if "on" in content:
            raise InvalidValue.of("`true` stands for `on`, which is given too.", "Keep one.")
        return {"on" if it == _ON_AS_YAML_1_1_WRITES_IT else it: content[it] for it in content}

    @model_validator(mode="after")
    def _has_one_url(self) -> ReceiverSettings:
        if self.url and self.url_env:
            raise InvalidValue.of("This has both `url` and `urlEnv`.", "Keep one of the two.")
        if not (self.url or self.url_env):
            fix = "Add `url`, or `urlEnv` with the name of a variable that holds it."
            raise InvalidValue.of("This receiver has no URL.", fix)
        return self


@accepts(lambda listed: listed | {"maxItems": MAX_RECEIVERS})
def _receivers(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        raise InvalidValue.of("This is a list of receivers.", "Write it as `[{url: URL}]`.")
    if len(value) > MAX_RECEIVERS:
        fix = f"Keep at most {MAX_RECEIVERS}. One receiver can take several queues."
        raise InvalidValue.of(f"This has {len(value):,} receivers.", fix)
    return value


Receivers = Annotated[tuple[ReceiverSettings, ...], BeforeValidator(_receivers)]
