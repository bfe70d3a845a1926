"""Checks parts of a pod against the Kubernetes API's own types.

The SparkApplication CRD validates nothing inside a template, and the operator drops what it does
not know, so a misspelt toleration would vanish without a word.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import orjson

from orchestrator.errors import FieldPath
from orchestrator.spec import pod_rules, values
from orchestrator.spec.findings import Findings, describe, refused, suggest
from orchestrator.spec.forms import accepting

_int64 = values.whole_number(-(2**63), 2**63 - 1)


def _integer(value: Any) -> int:
    spelt = values.text(value)
    # File modes are written in octal, and kubectl reads them so.
    return int(spelt, 8) if re.fullmatch("0o?[0-7]{1,20}", spelt) else _int64(spelt)


def _int_or_text(value: Any) -> int | str:
    spelt = values.text(value)
    return _int64(spelt) if re.fullmatch("[0-9]+", spelt) else spelt


_SCALARS: Mapping[str, Callable[[Any], Any]] = {
    "str": values.text,
    "datetime": values.text,
    "bool": values.boolean,
    "int": _integer,
    "object": _int_or_text,
}


@functools.cache
def field_types() -> Mapping[str, Mapping[str, str]]:
    """By type, each field's type: `[T]` is a list, `{T}` a map, and a final `!` means required."""
    file = resources.files(__package__) / "pod_types.json"
    table: Mapping[str, Mapping[str, str]] = orjson.loads(file.read_bytes())
    return table


def fold_maps(value: Any) -> Any:
    """Read a list of one-key maps, as Flyte's configs have them, as one map."""
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return {key: entry for item in value for key, entry in item.items()}
    return value


@dataclass(frozen=True)
class PodReader:
    """Returns typed copies of values, and notes what is wrong with them."""

    findings: Findings
    drops_unknown_fields: bool = False
    flyte_forms: bool = False

    def read(self, value: Any, kind: str, path: FieldPath = ()) -> Any:
        """Return the value as the type named, or None if it cannot be one."""
        with self.findings.at(*path):
            if kind in _SCALARS:
                return _SCALARS[kind](value)
            if kind.startswith("["):
                return self._list(value, kind[1:-1], path)
            value = fold_maps(value) if self.flyte_forms else value
            if not isinstance(value, dict):
                problem = f"Expected a mapping, but found {describe(value)}."
                raise refused(problem, "Write `key: value` pairs.")
            if kind.startswith("{"):
                items = value.items()
                return {key: self.read(item, kind[1:-1], (*path, key)) for key, item in items}
            return self._object(value, kind, path)
        return None

    def _list(self, value: Any, kind: str, path: FieldPath) -> list[Any]:
        if self.flyte_forms and not isinstance(value, list):
            value = [value]
        if not isinstance(value, list | tuple):
            problem = f"Expected a list, but found {describe(value)}."
            raise refused(problem, "Start each item with `- `, or write `[first, second]`.")
        return [self.read(item, kind, (*path, index)) for index, item in enumerate(value)]

    def _object(self, value: dict[str, Any], kind: str, path: FieldPath) -> dict[str, Any]:
        fields, result, faults_before = field_types()[kind], {}, len(self.findings.faults)
        for name, item in value.items():
            if name not in fields:
                self._unknown(str(name), kind, path)
            elif item is not None:
                result[name] = self.read(item, fields[name].rstrip("!"), (*path, name))
        if len(self.findings.faults) == faults_before:  # Else a typo would be reported twice.
            for name, field_kind in fields.items():
                if field_kind.endswith("!") and name not in result:
                    self.findings.refuse((*path, name), "This field is required.", f"Add `{name}`.")
        for name, parse in pod_rules.FIELDS.get(kind, {}).items():
            if result.get(name) is not None:
                with self.findings.at(*path, name):
                    result[name] = parse(result[name])
        if len(self.findings.faults) == faults_before and kind in pod_rules.OBJECTS:
            with self.findings.at(*path):
                pod_rules.OBJECTS[kind](result)
        return result

    def _unknown(self, name: str, kind: str, path: FieldPath) -> None:
        if kind == "PodTemplateSpec" and name in ("apiVersion", "kind"):
            return  # Spark's own template files are whole Pods.
        if kind == "PodTemplateSpec" and name in field_types()["PodSpec"]:
            fix = f"It belongs at `spec.{name}`."
        elif kind == "PodSecurityContext" and name in field_types()["SecurityContext"]:
            fix = "It belongs in a container's `securityContext`."
        elif kind == "PodSpec" and name in field_types()["Container"]:
            fix = "It belongs in `containers`, in the entry named `spark`."
        else:
            fix = suggest(name, field_types()[kind])
        if self.drops_unknown_fields:
            self.findings.warn(
                (*path, name), f"A {kind} has no such field, so it is left out.", fix
            )
        else:
            self.findings.refuse((*path, name), f"A {kind} has no such field.", fix)


def pod_part(kind: str, *, flyte_forms: bool = False) -> Callable[[Any], Any]:
    """Return a validator for one type, such as `Affinity` or `[Toleration]`."""

    @accepting({"podType": kind})  # The schema of the file puts that type in its place.
    def parse(value: Any) -> Any:
        reader = PodReader(Findings(), flyte_forms=flyte_forms)
        result = reader.read(value, kind)
        reader.findings.raise_refusal()
        return result

    return parse
