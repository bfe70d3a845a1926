"""Converts a YAML document's nodes to plain values, and records each field's line."""

from __future__ import annotations

from typing import Any

import yaml

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import placeholders
from orchestrator.spec.read import aliases

MAX_DEPTH = 64
MAX_EXPANDED_VALUES = 200_000  # Counted with aliases expanded.
MAX_REPEATS = 1000  # Of the repeated keys that are reported for one document.
TOO_DEEP = Fault((), f"Values are nested more than {MAX_DEPTH} deep.", "Flatten the document.")

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_BAD_MERGE = ("`<<` merges mappings.", "Point it at the anchor of a mapping.")
_BEFORE_MERGE = (
    "Berth keeps this value, as YAML says, but kubectl takes the one from the `<<` below.",
    "Put the `<<` first.",
)


def repeated_key(path: FieldPath, line: int | None) -> Fault:
    shown = tuple(step[:200] if isinstance(step, str) else step for step in path)
    return Fault(shown, "This key is given twice.", "Keep one of the duplicates.", line=line)


def merge_mappings(own: dict[Any, Any], parents: list[dict[Any, Any]]) -> dict[Any, Any]:
    """Apply YAML's `<<`: a mapping's own keys win, and then those of its earlier parents."""
    merged: dict[Any, Any] = {}
    for mapping in (*reversed(parents), own):
        merged |= mapping
    return merged


class ValueBuilder:
    """Builds the value of one document. Of a key that is given twice, the last value counts."""

    def __init__(self) -> None:
        self.lines: dict[FieldPath, int] = {}
        self.block_lines: dict[FieldPath, int] = {}
        self.repeats: list[Fault] = []
        self.unreadable: list[Fault] = []
        self.before_merge: list[Fault] = []
        self._value_count = 0

    def build(self, node: yaml.Node, path: FieldPath, depth: int = 0) -> Any:
        self._value_count += 1
        if self._value_count > MAX_EXPANDED_VALUES or depth > MAX_DEPTH:
            problem = f"This expands to over {MAX_EXPANDED_VALUES:,} values or {MAX_DEPTH} levels."
            raise InvalidInput.of(problem, aliases.FIX)
        line = self.lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*path, i): it.start_mark.line + 1 for i, it in enumerate(node.value)}
            return [self.build(item, (*path, i), depth + 1) for i, item in enumerate(node.value)]
        if node.tag.startswith("!"):
            problem = f"Berth does not know the YAML tag {node.tag}."
            self.unreadable.append(Fault(path, problem, "Write the value.", line=line))
        if isinstance(node, yaml.ScalarNode) and node.style == "|":
            self.block_lines[path] = node.start_mark.line + 2
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, path: FieldPath, depth: int) -> dict[str, Any]:
        parents: list[dict[str, Any]] = []
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):  # How YAML reads a bare {{ placeholder }}.
                problem = "This holds an unrendered {{ ... }}."
                self.unreadable.append(Fault(path, problem, placeholders.FIX, line=line))
            elif key.tag == _MERGE:
                # A parent's keys must not take over the lines of the mapping's own.
                own_lines = {(*path, name): self.lines[*path, name] for name in own}
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if isinstance(parent, yaml.MappingNode):
                        parents.append(self.build(parent, path, depth))
                    else:
                        self.unreadable.append(Fault(path, *_BAD_MERGE, line=line))
                self.lines |= own_lines
                merged = merge_mappings({}, parents)
                self.before_merge += (
                    Fault((*path, name), *_BEFORE_MERGE)
                    for name, given in own.items()
                    if merged.get(name, given) != given
                )
            else:
                if key.value in own and len(self.repeats) < MAX_REPEATS:
                    self.repeats.append(repeated_key((*path, key.value), line))
                self.lines[*path, key.value] = line
                own[key.value] = self.build(value, (*path, key.value), depth)
        return merge_mappings(own, parents)
