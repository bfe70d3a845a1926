"""Turns YAML's bare `true` and `1` back into text, in the fields that Kubernetes holds as text."""

import json
from typing import Any

from orchestrator.spec.fields import Json

_MAPS_OF_TEXT = frozenset({"labels", "annotations", "matchLabels", "nodeSelector", "data"})
_TEXT = frozenset(
    {"name", "namespace", "key", "value", "status", "zone", "nodeName", "claimName", "volumeName"}
    | {"storageClassName", "persistentVolumeName", "volumeHandle"}
)


def quote_bare_values(obj: Json) -> None:
    """Change an object in place."""
    obj["metadata"]["name"] = str(obj["metadata"]["name"])
    if obj["kind"] == "Pod":  # There are too many to search through.
        _quote_map(obj["metadata"].get("labels"))
    elif obj["kind"] == "PriorityClass":  # Its `value` is a number.
        _quote_within(obj["metadata"])
    elif obj["kind"] == "Node":
        _quote_within([obj["metadata"], obj.get("spec")])
    else:
        _quote_within(obj)


def _quote_within(value: Any) -> None:
    if isinstance(value, list):
        for item in value:
            _quote_within(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in _MAPS_OF_TEXT:
                _quote_map(item)
            elif key == "values" and isinstance(item, list):
                value[key] = [_as_text(each) for each in item]
            elif key in _TEXT and isinstance(item, int):
                value[key] = _as_text(item)
            else:
                _quote_within(item)


def _quote_map(holder: Any) -> None:
    for key, value in holder.items() if isinstance(holder, dict) else ():
        holder[key] = _as_text(value)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
