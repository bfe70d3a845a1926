"""The ways in which a value may be written, as JSON Schema. Each parser carries its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

Schema = dict[str, Any]
# A parser that only reshapes a value gives its form in terms of the type that it hands on to.
Form = Schema | Callable[[Schema], Schema]
Parser = TypeVar("Parser", bound=Callable[..., Any])

# Berth reads every scalar as text, so an editor's idea of `007` or `true` makes no difference.
TEXT: Schema = {"type": ["string", "number", "boolean"]}


def accepting(form: Form) -> Callable[[Parser], Parser]:
    def mark(parse: Parser) -> Parser:
        vars(parse)["form"] = form
        return parse

    return mark


def form_of(parse: Callable[..., Any], inner: Schema | None = None) -> Schema:
    """A parser with no form of its own accepts what its `inner` type does."""
    form: Form = getattr(parse, "form", inner or {})
    return form(inner or {}) if callable(form) else form


def spelt(pattern: str, fix: str, *or_types: str) -> Schema:
    """Editors show `patternErrorMessage` in place of the pattern."""
    types = ["string", *or_types]
    return {"type": types, "pattern": f"^(?:{pattern})$", "patternErrorMessage": fix}


def any_case(*words: str) -> str:
    """JSON Schema's patterns have no flags."""
    letters = "|".join(word.replace(".", r"\.") for word in words)
    return re.sub("[A-Za-z]", lambda each: f"[{each[0].upper()}{each[0].lower()}]", letters)


def choice(*words: str) -> Schema:
    """The list is what an editor offers, and the pattern lets any case through."""
    return either({"enum": list(words)}, spelt(any_case(*words), f"Use {' or '.join(words)}."))


def either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def fields(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def alone_or_listed(listed: Schema) -> Schema:
    return either(listed, listed["items"])


def whole_or_in_pieces(mapping: Schema) -> Schema:
    return either(mapping, list_of(mapping))


def or_null(schema: Schema) -> Schema:
    """A field with nothing after its colon is one that is not set."""
    if isinstance(types := schema.get("type"), str | list):
        return {**schema, "type": [*([types] if isinstance(types, str) else types), "null"]}
    return either(*schema.get("anyOf", [schema]), {"type": "null"})


def no_typos(keys: Collection[str]) -> Schema:
    """Refuse a name that is a key with a letter or two changed, or with other separators."""
    slips = [f"{key[:at]}.{{1,3}}{key[at + 2 :]}" for key in keys for at in range(len(key) - 1)]
    slips += (re.sub("-(.)", lambda m: f"[-_]?{any_case(m[1])}", key) for key in keys)
    near_miss = {"pattern": f"^(?:{'|'.join(slips)})$"}
    return either({"enum": list(keys)}, {"not": near_miss})
