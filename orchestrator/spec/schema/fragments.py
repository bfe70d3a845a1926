"""Builds the pieces of JSON Schema with which each parser declares what it accepts."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

Schema = dict[str, Any]
# A parser that only reshapes a value declares a function of the schema of the field's own type.
DeclaredSchema = Schema | Callable[[Schema], Schema]
Parser = TypeVar("Parser", bound=Callable[..., Any])

# Berth reads every scalar as text, but an editor takes `007` for a number and `true` for a boolean.
TEXT: Schema = {"type": ["string", "number", "boolean"]}


def accepts(declared: DeclaredSchema) -> Callable[[Parser], Parser]:
    """Decorate a parser with the schema of its input, which `schema_of` returns."""

    def mark(parse: Parser) -> Parser:
        vars(parse)["accepted_schema"] = declared
        return parse

    return mark


def schema_of(parse: Callable[..., Any], inner: Schema | None = None) -> Schema:
    """Return the schema of a parser's input. If it declares none, that is `inner`.

    `inner` is the schema of the type that receives the parser's result.
    """
    declared: DeclaredSchema = getattr(parse, "accepted_schema", inner or {})
    return declared(inner or {}) if callable(declared) else declared


def pattern(regex: str, fix: str, *or_types: str) -> Schema:
    """Accept text that matches `regex`, or a value of `or_types`. Editors show `fix` otherwise."""
    types = ["string", *or_types]
    return {"type": types, "pattern": f"^(?:{regex})$", "patternErrorMessage": fix}


def any_case(*words: str) -> str:
    """Return a regex for any of the words in any case, since JSON Schema's have no flags."""
    letters = "|".join(word.replace(".", r"\.") for word in words)
    return re.sub("[A-Za-z]", lambda each: f"[{each[0].upper()}{each[0].lower()}]", letters)


def choice(*words: str) -> Schema:
    """Accept one of the words in any case. The `enum` is there for editors to complete from."""
    return any_of({"enum": list(words)}, pattern(any_case(*words), f"Use {' or '.join(words)}."))


def any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def object_with(properties: dict[str, Schema]) -> Schema:
    """Accept an object that has no properties but these."""
    return {"type": "object", "properties": properties, "additionalProperties": False}


def one_or_list(listed: Schema) -> Schema:
    return any_of(listed, listed["items"])


def map_or_list_of_maps(mapping: Schema) -> Schema:
    return any_of(mapping, list_of(mapping))


def or_null(schema: Schema) -> Schema:
    """Also accept null, which is how YAML reads a field with nothing after its colon."""
    if isinstance(types := schema.get("type"), str | list):
        return {**schema, "type": [*([types] if isinstance(types, str) else types), "null"]}
    return any_of(*schema.get("anyOf", [schema]), {"type": "null"})


def no_near_misses(keys: Collection[str]) -> Schema:
    """Accept any name but a misspelling of a key: a letter or two changed, or other separators."""
    typos = [f"{key[:at]}.{{1,3}}{key[at + 2 :]}" for key in keys for at in range(len(key) - 1)]
    typos += (re.sub("-(.)", lambda m: f"[-_]?{any_case(m[1])}", key) for key in keys)
    near_miss = {"pattern": f"^(?:{'|'.join(typos)})$"}
    return any_of({"enum": list(keys)}, {"not": near_miss})
