"""Collects a document's faults and warnings, so that users see all of them at once."""

from __future__ import annotations

import contextlib
import difflib
import typing
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from orchestrator.errors import Fault, FieldPath

M = TypeVar("M", bound=BaseModel)


class Refused(ValueError):
    """Raised by a validator. Paths are relative to the value that it was given."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(" ".join(map(str, faults)))
        self.faults = faults


def refused(problem: str, fix: str) -> Refused:
    return Refused(Fault((), problem, fix))


def nearest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    def plain(name: str) -> str:
        return name.lower().replace("_", "").replace("-", "")

    by_plain = {plain(name): name for name in known}
    matches = difflib.get_close_matches(plain(word[:100]), by_plain, n=1, cutoff=cutoff)
    return by_plain[matches[0]] if matches else None


def suggest(word: str, known: Collection[str]) -> str:
    if match := nearest(word, known):
        return f"Did you mean `{match}`?"
    return f"Use one of: {', '.join(sorted(known))}."


def describe(value: Any) -> str:
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    return "nothing" if value is None else repr(value)[:80]


@dataclass
class Findings:
    faults: list[Fault] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)

    def refuse(self, path: FieldPath, problem: str, fix: str) -> None:
        self.faults.append(Fault(path, problem, fix))

    def warn(self, path: FieldPath, problem: str, fix: str) -> None:
        self.warnings.append(Fault(path, problem, fix))

    @contextlib.contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """Record what the block refuses, beneath `path`, and carry on after the block."""
        try:
            yield
        except Refused as refusal:
            self.faults += (replace(each, path=(*path, *each.path)) for each in refusal.faults)

    def raise_refusal(self) -> None:
        if self.faults:
            raise Refused(*self.faults)

    def validate(self, model: type[M], content: Any, path: FieldPath = ()) -> M | None:
        """Return the model, less any faulty fields, so that checks across fields can still run."""
        try:
            return model.model_validate(content)
        except ValidationError as error:
            details = error.errors(include_url=False)
        for detail in details:
            with self.at(*path, *(step for step in detail["loc"] if step != "[key]")):
                raise _explain(model, detail)
        remainder = deepcopy(content)
        for detail in details:
            _discard(remainder, detail["loc"])
        with contextlib.suppress(ValidationError):
            return model.model_validate(remainder)
        return None


def validated(model: type[M], content: Any) -> M:
    """For a validator that chooses among types itself, where a union would blur the faults."""
    result = (findings := Findings()).validate(model, content)
    findings.raise_refusal()
    assert result
    return result


def _discard(content: Any, path: FieldPath) -> None:
    for step, following in zip(path, (*path[1:], 0), strict=False):
        if not isinstance(content, dict) or step not in content:
            return
        if isinstance(following, int) or not isinstance(content[step], dict):
            del content[step]
            return
        content = content[step]


def _explain(model: type[BaseModel], detail: ErrorDetails) -> Refused:
    kind, given, context = detail["type"], describe(detail["input"]), detail.get("ctx", {})
    if isinstance(own := context.get("error"), Refused):
        return own
    if kind == "extra_forbidden":
        return refused("There is no such field.", _suggest_field(model, detail["loc"]))
    if kind == "missing":
        return refused("This field is required.", f"Add `{detail['loc'][-1]}`.")
    if kind in ("model_type", "dict_type"):
        return refused(f"Expected a mapping, but found {given}.", "Write `key: value` pairs.")
    if kind in ("tuple_type", "list_type"):
        return refused(f"Expected a list, but found {given}.", "Write it as `[first, second]`.")
    if kind.startswith("bool"):
        return refused(f"Expected true or false, but found {given}.", "Write `true` or `false`.")
    return refused(f"{given} is not allowed here.", f"{detail['msg']}.")


def _suggest_field(model: type[BaseModel], location: FieldPath) -> str:
    *parents, name = map(str, location)
    for step in parents:  # Steps that aren't fields are list indexes and map keys.
        model = _children(model).get(step) or model
    fields = _children(model)
    if match := nearest(name, fields, cutoff=0.8):
        return f"Did you mean `{match}`?"
    for parent, child in fields.items():
        if child and name in _children(child):
            return f"Did you mean `{parent}.{name}`?"
    hints: dict[str, str] = getattr(model, "belongs_at", {})
    return f"It belongs at `{hints[name]}`." if name in hints else suggest(name, fields)


def _children(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    fields = model.model_fields.items()
    return {info.alias or name: _model_within(info.annotation) for name, info in fields}


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, typing.get_args(annotation))), None)
