"""Kubernetes's pod types, and Flyte's block of them, as JSON Schema."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.spec import forms, pod_rules, pod_schema, values
from orchestrator.spec.forms import Schema
from orchestrator.spec.read import flyte

_SCALARS = {
    "bool": forms.form_of(values.boolean),
    "int": forms.spelt(r"\s*[+-]?[0-9]+(?:\.0*)?\s*|0o[0-7]+", "Write a whole number.", "integer"),
    **dict.fromkeys(("str", "datetime", "object"), forms.TEXT),
}


@dataclass(frozen=True)
class PodForms:
    """Follows `PodReader`, and collects a definition of each type that it meets."""

    refer: Callable[[str], Schema]
    describe: Callable[[str, str], Schema]
    definitions: dict[str, Schema] = field(default_factory=dict)

    def of(self, kind: str, *, flyte_forms: bool = False) -> Schema:
        if kind in _SCALARS:
            return _SCALARS[kind]
        if kind.startswith("["):
            listed = forms.list_of(self.of(kind[1:-1], flyte_forms=flyte_forms))
            return forms.alone_or_listed(listed) if flyte_forms else listed
        if kind.startswith("{"):
            mapping = forms.map_of(self.of(kind[1:-1], flyte_forms=flyte_forms))
            return forms.whole_or_in_pieces(mapping) if flyte_forms else mapping
        name = f"Flyte{kind}" if flyte_forms else kind
        if name not in self.definitions:
            self.definitions[name] = {}  # A type may hold itself.
            self.definitions[name] = self._object(kind, flyte_forms)
        return forms.whole_or_in_pieces(self.refer(name)) if flyte_forms else self.refer(name)

    def plugins(self) -> Schema:
        """Flyte has many more keys, which Berth leaves out, so only a near miss is flagged."""
        blocks = {}
        for plugin, keys in flyte.KEYS.items():
            properties = {
                key: _or_empty(self.of(kind, flyte_forms=True)) | self.describe(plugin, key)
                for key, (kind, _) in keys.items()
            }
            block = {
                "type": "object",
                "properties": properties,
                "propertyNames": forms.no_typos(keys),
            }
            described = self.describe("plugins", plugin)
            blocks[plugin] = _or_empty(forms.whole_or_in_pieces(block)) | described
        return _or_empty(forms.whole_or_in_pieces({"type": "object", "properties": blocks}))

    def _object(self, kind: str, flyte_forms: bool) -> Schema:
        kinds, rules, properties = (
            pod_schema.field_types()[kind],
            pod_rules.FIELDS.get(kind, {}),
            {},
        )
        for name, field_kind in kinds.items():
            form = self.of(field_kind.rstrip("!"), flyte_forms=flyte_forms)
            form = forms.form_of(rules[name], form) if name in rules else form
            properties[name] = forms.or_null(form) | self.describe(kind, name)
        if kind == "PodTemplateSpec":  # Spark's own template files are whole Pods.
            properties |= {name: self.describe(kind, name) for name in ("apiVersion", "kind")}
        required = [name for name, each in kinds.items() if each.endswith("!") and not flyte_forms]
        return {
            "description": f"Kubernetes's {kind}.",
            **forms.fields(properties),
            **({"required": required} if required else {}),
        }


def _or_empty(schema: Schema) -> Schema:
    return forms.either(schema, {"enum": [None, "", [], {}]})
