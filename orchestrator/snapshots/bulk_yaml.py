"""Parses large YAML files quickly, straight from libyaml's events.

`yaml.load` first builds a graph of the whole file, which for a snapshot takes several times as
long, and many times the memory.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from orchestrator.spec.read.aliases import check_aliases
from orchestrator.spec.read.yaml_values import merge_mappings

MAX_DEPTH = 200

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
# Any other scalar stays text, so that `1.10`, `007` and `NO` are not changed.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def load_all(text: str) -> Iterator[Any]:
    """Yield each document, or raise yaml.YAMLError or TooManyAliases."""
    has_aliases = False
    anchors: dict[str, Any] = {}
    # The items of each collection that is still open; a mapping's keys and values alternate.
    parents: list[tuple[list[Any], str | None]] = []
    items: list[Any] = []
    for event in _events(text):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value, anchor = event.value, event.anchor
            if event.implicit[0]:
                value = int(value) if _INTEGER.fullmatch(value) else _CONSTANTS.get(value, value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            parents.append((items, event.anchor))
            if len(parents) > MAX_DEPTH:
                raise _error(f"found values nested over {MAX_DEPTH} deep", event)
            items = []
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = items if kind is yaml.SequenceEndEvent else _mapping(items, event)
            items, anchor = parents.pop()
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _error(f"found the undefined alias {event.anchor}", event)
            if not has_aliases:  # kubectl writes none, so its files are spared this second pass.
                has_aliases = True
                check_aliases(_events(text), len(text))
            value, anchor = anchors[event.anchor], None
        else:
            if kind is yaml.DocumentEndEvent:
                yield items.pop()
            continue
        items.append(value)
        if anchor is not None:
            anchors[anchor] = value


def _events(text: str) -> Iterator[Any]:
    return iter(_Loader(text).get_event, None)


def _mapping(items: list[Any], end: yaml.Event) -> dict[Any, Any]:
    try:
        mapping = dict(zip(items[::2], items[1::2], strict=True))
        if 2 * len(mapping) < len(items):
            raise _error("found a key twice, as in files joined without `---`", end)
        if "<<" in mapping:
            merged = mapping.pop("<<")
            parents = merged if isinstance(merged, list) else [merged]
            if not all(isinstance(parent, dict) for parent in parents):
                raise _error("found a merge of something that is not a mapping", end)
            mapping = merge_mappings(mapping, parents)
    except TypeError:
        raise _error("found a key that is not plain", end) from None
    return mapping


def _error(problem: str, event: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
