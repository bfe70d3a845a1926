"""Rewords pydantic's own validation errors for someone who is writing a YAML file."""

from __future__ import annotations

import typing
from typing import Any

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from orchestrator.errors import FieldPath
from orchestrator.spec.messages import closest_match, describe_value, suggest


def explain_error(model: type[BaseModel], detail: ErrorDetails) -> tuple[str, str]:
    """Return the problem and the fix for one error in validating `model`."""
    kind, given = detail["type"], describe_value(detail["input"])
    if kind == "extra_forbidden":
        return "There is no such field.", _suggest_field(model, detail["loc"])
    if kind == "missing":
        return "This field is required.", f"Add `{detail['loc'][-1]}`."
    if kind in ("model_type", "dict_type"):
        return f"Expected a mapping, but found {given}.", "Write `key: value` pairs."
    if kind in ("tuple_type", "list_type"):
        return f"Expected a list, but found {given}.", "Write it as `[first, second]`."
    if kind.startswith("bool"):
        return f"Expected true or false, but found {given}.", "Write `true` or `false`."
    return f"{given} is not allowed here.", f"{detail['msg']}."


def _suggest_field(model: type[BaseModel], location: FieldPath) -> str:
    """Return the fix for an unknown field: a similar name, or the place where it belongs."""
    *parents, name = map(str, location)
    for step in parents:  # Steps that aren't fields are list indexes and map keys.
        model = _models_by_field(model).get(step) or model
    internal = getattr(model, "internal_fields", ())
    fields = {key: child for key, child in _models_by_field(model).items() if key not in internal}
    if match := closest_match(name, fields, cutoff=0.8):
        return f"Did you mean `{match}`?"
    for parent, child in fields.items():
        if child and name in _models_by_field(child):
            return f"Did you mean `{parent}.{name}`?"
    hints: dict[str, str] = getattr(model, "field_hints", {})
    return f"It belongs at `{hints[name]}`." if name in hints else suggest(name, fields)


def _models_by_field(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """Map each field's name, as users write it, to the model that it holds, if any."""
    fields = model.model_fields.items()
    return {info.alias or name: _model_within(info.annotation) for name, info in fields}


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, typing.get_args(annotation))), None)
