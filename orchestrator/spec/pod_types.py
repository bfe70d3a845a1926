"""The fields of Kubernetes's pod types, from a table derived from its Python client."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from importlib import resources

import orjson


@functools.cache
def field_types() -> Mapping[str, Mapping[str, str]]:
    """Map each Kubernetes type to its fields, and each field to the name of its type.

    `[T]` is a list of T, `{T}` is a map to T, and a final `!` marks a required field.
    """
    file = resources.files(__package__) / "pod_types.json"
    table: Mapping[str, Mapping[str, str]] = orjson.loads(file.read_bytes())
    return table


@functools.cache
def required_fields(kind: str) -> tuple[str, ...]:
    return tuple(name for name, of in field_types()[kind].items() if of.endswith("!"))
