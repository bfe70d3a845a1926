"""Builds the JSON Schemas of Kubernetes's pod types, and of Flyte's `plugins` block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.spec.parsers import pod_rules, values
from orchestrator.spec.pod_types import field_types
from orchestrator.spec.read import flyte
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import Schema

_SCALARS = {
    "bool": fragments.schema_of(values.boolean),
    "int": fragments.pattern(
        r"\s*[+-]?[0-9]+(?:\.0*)?\s*|0o[0-7]+", "Write a whole number.", "integer"
    ),
    **dict.fromkeys(("str", "datetime", "object"), fragments.TEXT),
}


@dataclass(frozen=True)
class PodSchemas:
    """Describes what `PodReader` accepts, and collects in `definitions` each type that it uses.

    `refer` makes a reference to a definition, and `describe` gives a field's description.
    """

    refer: Callable[[str], Schema]
    describe: Callable[[str, str], Schema]
    definitions: dict[str, Schema] = field(default_factory=dict)

    def of(self, kind: str, *, flyte_syntax: bool = False) -> Schema:
        """Return the schema of a type, named as in `field_types`."""
        if kind in _SCALARS:
            return _SCALARS[kind]
        if kind.startswith("["):
            listed = fragments.list_of(self.of(kind[1:-1], flyte_syntax=flyte_syntax))
            return fragments.one_or_list(listed) if flyte_syntax else listed
        if kind.startswith("{"):
            mapping = fragments.map_of(self.of(kind[1:-1], flyte_syntax=flyte_syntax))
            return fragments.map_or_list_of_maps(mapping) if flyte_syntax else mapping
        name = f"Flyte{kind}" if flyte_syntax else kind
        if name not in self.definitions:
            self.definitions[name] = {}  # Ends the recursion if a type contains itself.
            self.definitions[name] = self._object_schema(kind, flyte_syntax)
        return fragments.map_or_list_of_maps(self.refer(name)) if flyte_syntax else self.refer(name)

    def plugins(self) -> Schema:
        """Return the schema of Flyte's block.

        Flyte has many keys that Berth ignores, so only a misspelling of a known key is flagged.
        """
        blocks = {}
        for plugin, keys in flyte.KEYS.items():
            properties = {
                key: _or_empty(self.of(kind, flyte_syntax=True)) | self.describe(plugin, key)
                for key, (kind, _) in keys.items()
            }
            block = {
                "type": "object",
                "properties": properties,
                "propertyNames": fragments.no_near_misses(keys),
            }
            described = self.describe("plugins", plugin)
            blocks[plugin] = _or_empty(fragments.map_or_list_of_maps(block)) | described
        return _or_empty(fragments.map_or_list_of_maps({"type": "object", "properties": blocks}))

    def _object_schema(self, kind: str, flyte_syntax: bool) -> Schema:
        kinds, rules = field_types()[kind], pod_rules.FIELD_RULES.get(kind, {})
        properties = {}
        for name, field_kind in kinds.items():
            schema = self.of(field_kind.rstrip("!"), flyte_syntax=flyte_syntax)
            schema = fragments.schema_of(rules[name], schema) if name in rules else schema
            properties[name] = fragments.or_null(schema) | self.describe(kind, name)
        if kind == "PodTemplateSpec":  # Spark's own template files are whole Pods.
            properties |= {name: self.describe(kind, name) for name in ("apiVersion", "kind")}
        required = [name for name, each in kinds.items() if each.endswith("!") and not flyte_syntax]
        return {
            "description": f"Kubernetes's {kind}.",
            **fragments.object_with(properties),
            **({"required": required} if required else {}),
        }


def _or_empty(schema: Schema) -> Schema:
    return fragments.any_of(schema, {"enum": [None, "", [], {}]})
