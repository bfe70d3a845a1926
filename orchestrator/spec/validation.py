"""Collects a document's faults and warnings, so that users see all of them at once."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.pydantic_errors import explain_error

M = TypeVar("M", bound=BaseModel)


class InvalidValue(ValueError):
    """A parser's refusal of a value. Each fault's path is relative to that value."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(" ".join(map(str, faults)))
        self.faults = faults

    @classmethod
    def of(cls, problem: str, fix: str) -> InvalidValue:
        return cls(Fault((), problem, fix))


@dataclass
class FaultCollector:
    """Gathers faults, which make a document invalid, and warnings, which don't."""

    faults: list[Fault] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)

    def refuse(self, path: FieldPath, problem: str, fix: str) -> None:
        self.faults.append(Fault(path, problem, fix))

    def warn(self, path: FieldPath, problem: str, fix: str) -> None:
        self.warnings.append(Fault(path, problem, fix))

    def record(self, path: FieldPath, faults: Iterable[Fault]) -> None:
        """Add faults whose paths are relative to `path`."""
        for each in faults:
            self.faults.append(replace(each, path=(*path, *each.path)))

    def at(self, *path: str | int) -> _Recording:
        """Catch a parser's refusal in the block, and record its faults under `path`."""
        return _Recording(self, path)

    def raise_if_invalid(self) -> None:
        if self.faults:
            raise InvalidValue(*self.faults)

    def validate(self, model: type[M], content: Any, path: FieldPath = ()) -> M | None:
        """Build a model from `content`, and record each fault under `path`.

        Faulty fields are left out of the result, so that checks across the other fields can still
        run. The result is None if the model can't be built without them.
        """
        try:
            return model.model_validate(content)
        except ValidationError as error:
            details = error.errors(include_url=False)
        for detail in details:
            with self.at(*path, *(step for step in detail["loc"] if step != "[key]")):
                cause = detail.get("ctx", {}).get("error")
                if isinstance(cause, InvalidValue):
                    raise cause
                raise InvalidValue.of(*explain_error(model, detail))
        remainder = deepcopy(content)
        for detail in details:
            _remove_field(remainder, detail["loc"])
        with contextlib.suppress(ValidationError):
            return model.model_validate(remainder)
        return None


@dataclass(slots=True)
class _Recording:
    """The context manager of `FaultCollector.at`.

    It is a class since a job enters scores of these, and a generator costs four times as much.
    """

    collector: FaultCollector
    path: FieldPath

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, InvalidValue):
            self.collector.record(self.path, error.faults)
            return True
        return False


def parse_model(model: type[M], content: Any) -> M:
    """Build a model inside a parser, or raise its faults.

    A parser that chooses between types uses this: a pydantic union would report each type's errors.
    """
    result = (collector := FaultCollector()).validate(model, content)
    collector.raise_if_invalid()
    assert result
    return result


def _remove_field(content: Any, path: FieldPath) -> None:
    """Delete the field at `path`, or the whole list or scalar that the path leads into."""
    for step, following in zip(path, (*path[1:], 0), strict=False):
        if not isinstance(content, dict) or step not in content:
            return
        if isinstance(following, int) or not isinstance(content[step], dict):
            del content[step]
            return
        content = content[step]
