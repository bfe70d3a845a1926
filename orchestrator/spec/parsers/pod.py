"""Parses parts of a pod, and checks them against the Kubernetes API's own types.

The SparkApplication CRD validates nothing inside a template, and the operator drops fields that it
does not know. Without this check, a misspelt toleration would be lost silently.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import FieldPath
from orchestrator.spec.messages import describe_value, suggest
from orchestrator.spec.parsers import pod_rules, values
from orchestrator.spec.pod_types import field_types, required_fields
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import FaultCollector, InvalidValue

_int64 = values.whole_number(-(2**63), 2**63 - 1)


def _integer(value: Any) -> int:
    typed = values.text(value)
    # File modes are written in octal, and kubectl reads them so.
    return int(typed, 8) if re.fullmatch("0o?[0-7]{1,20}", typed) else _int64(typed)


def _int_or_text(value: Any) -> int | str:
    typed = values.text(value)
    return _int64(typed) if re.fullmatch("[0-9]+", typed) else typed


_SCALAR_PARSERS: Mapping[str, Callable[[Any], Any]] = {
    "str": values.text,
    "datetime": values.text,
    "bool": values.boolean,
    "int": _integer,
    "object": _int_or_text,
}


@dataclass(frozen=True)
class PodReader:
    """Converts parts of a pod to their Kubernetes types, and records what is wrong with them.

    With `drops_unknown_fields`, an unknown field is a warning and not a fault. With `flyte_syntax`,
    a list of maps may stand for one map, and a single item for a list.
    """

    collector: FaultCollector
    drops_unknown_fields: bool = False
    flyte_syntax: bool = False

    def read(self, value: Any, kind: str, path: FieldPath = ()) -> Any:
        """Return a copy of `value` as the type named `kind`, or None if it cannot be one."""
        try:
            if kind in _SCALAR_PARSERS:
                return _SCALAR_PARSERS[kind](value)
            if kind.startswith("["):
                return self._read_list(value, kind[1:-1], path)
            value = values.merge_map_list(value) if self.flyte_syntax else value
            if not isinstance(value, dict):
                problem = f"Expected a mapping, but found {describe_value(value)}."
                raise InvalidValue.of(problem, "Write `key: value` pairs.")
            if kind.startswith("{"):
                items = value.items()
                return {key: self.read(item, kind[1:-1], (*path, key)) for key, item in items}
            return self._read_object(value, kind, path)
        except InvalidValue as refusal:
            self.collector.record(path, refusal.faults)
            return None

    def _read_list(self, value: Any, kind: str, path: FieldPath) -> list[Any]:
        if self.flyte_syntax and not isinstance(value, list):
            value = [value]
        if not isinstance(value, list | tuple):
            problem = f"Expected a list, but found {describe_value(value)}."
            raise InvalidValue.of(problem, "Start each item with `- `, or write `[first, second]`.")
        return [self.read(item, kind, (*path, index)) for index, item in enumerate(value)]

    def _read_object(self, value: dict[str, Any], kind: str, path: FieldPath) -> dict[str, Any]:
        fields, result, faults_before = field_types()[kind], {}, len(self.collector.faults)
        for name, item in value.items():
            if name not in fields:
                self._report_unknown_field(str(name), kind, path)
            elif item is not None:
                result[name] = self.read(item, fields[name].rstrip("!"), (*path, name))
        if len(self.collector.faults) == faults_before:  # Or a typo would also count as missing.
            for name in required_fields(kind):
                if name not in result:
                    self.collector.refuse(
                        (*path, name), "This field is required.", f"Add `{name}`."
                    )
        for name, parse in pod_rules.FIELD_RULES.get(kind, {}).items():
            if result.get(name) is not None:
                with self.collector.at(*path, name):
                    result[name] = parse(result[name])
        if len(self.collector.faults) == faults_before and kind in pod_rules.OBJECT_RULES:
            with self.collector.at(*path):
                pod_rules.OBJECT_RULES[kind](result)
        return result

    def _report_unknown_field(self, name: str, kind: str, path: FieldPath) -> None:
        if kind == "PodTemplateSpec" and name in ("apiVersion", "kind"):
            return  # Spark's own template files are whole Pods.
        if kind == "PodTemplateSpec" and name in field_types()["PodSpec"]:
            fix = f"It belongs at `spec.{name}`."
        elif kind == "PodSecurityContext" and name in field_types()["SecurityContext"]:
            fix = "It belongs in a container's `securityContext`."
        elif kind == "SecurityContext" and name in field_types()["PodSecurityContext"]:
            fix = "It belongs in the pod's own, which is a SparkApplication's `podSecurityContext`."
        elif kind == "PodSpec" and name in field_types()["Container"]:
            fix = "It belongs in `containers`, in the entry named `spark`."
        else:
            fix = suggest(name, field_types()[kind])
        if self.drops_unknown_fields:
            self.collector.warn(
                (*path, name), f"A {kind} has no such field, so it is left out.", fix
            )
        else:
            self.collector.refuse((*path, name), f"A {kind} has no such field.", fix)


def pod_parser(kind: str) -> Callable[[Any], Any]:
    """Return a parser of one Kubernetes type, such as `Affinity` or `[Toleration]`."""

    @accepts({"podType": kind})  # `json_schema` replaces this marker with the type's schema.
    def parse(value: Any) -> Any:
        reader = PodReader(FaultCollector())
        result = reader.read(value, kind)
        reader.collector.raise_if_invalid()
        return result

    return parse
