"""Merges pod templates. A result shares nothing mutable with the templates merged into it."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.fields import Json

T = TypeVar("T")


def _key_of(*fields: str) -> Callable[[Json], Hashable]:
    return lambda item: tuple(item.get(field) for field in fields)


# By the name of a list, what identifies its items. A later item replaces one with the same key.
_MERGE_KEYS: Mapping[str, Callable[[Json], Hashable]] = {
    "options": _key_of("name"),
    "ports": lambda port: (port["containerPort"], port.get("protocol") or "TCP"),
    "sysctls": _key_of("name"),
    "topologySpreadConstraints": _key_of("topologyKey", "whenUnsatisfiable"),
    "volumeDevices": _key_of("devicePath"),
    "volumeMounts": _key_of("mountPath"),
    "volumes": _key_of("name"),
}
_NESTED = (dict, list, tuple)
_CONTAINER_LISTS = ("containers", "initContainers")
# These are replaced whole, since a mix of two commands or two probes would make no sense.
_REPLACED_WHOLE = frozenset(
    {"appArmorProfile", "args", "command", "postStart", "preStop", "seccompProfile"}
    | {"livenessProbe", "readinessProbe", "startupProbe"}
)
# `$$` is the kubelet's escape for a dollar. An unclosed `$(` takes the rest, to scan it only once.
_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)|\$\([^)]*")
_MAX_FILLED_IN = 128 * 1024  # Each repeat of `A=$(A)$(A)` doubles the value.


def copy_json(value: T) -> T:
    """Return a deep copy of JSON-like data, with tuples as lists and no part shared.

    Unlike `deepcopy`, it copies a value that appears twice into two separate values.
    """
    copy: Any = value
    if isinstance(value, dict):
        copy = value.copy()
        for key, item in value.items():
            if isinstance(item, _NESTED):
                copy[key] = copy_json(item)
    elif isinstance(value, _NESTED):
        copy = list(map(copy_json, value))
    return copy  # type: ignore[no-any-return]


def distinct(items: Iterable[T]) -> list[T]:
    """Drop repeated items, keeping the order. The items need not be hashable."""
    kept: list[T] = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def overlay(*templates: Json) -> Json:
    """Merge templates into a new one. Where they conflict, the later one wins."""
    merged: Json = {}
    for template in templates:
        overlay_in_place(merged, template)
    return merged


def overlay_in_place(base: Json, patch: Json) -> None:
    """Merge `patch` into `base`, in place.

    Maps merge by key, containers by name, and other lists are joined. Other values are replaced.
    """
    for key, new in patch.items():
        if not isinstance(new, _NESTED):
            base[key] = new
        elif key in _REPLACED_WHOLE:
            base[key] = copy_json(new)
        elif isinstance(new, dict):
            overlay_in_place(base.setdefault(key, {}), new)
        else:
            base[key] = _merge_lists(key, base.get(key, []), new)


def _merge_lists(key: str, old: list[Any], new: Iterable[Any]) -> list[Any]:
    if key in _CONTAINER_LISTS:
        by_name = {container["name"]: container for container in old}
        for container in new:
            overlay_in_place(by_name.setdefault(container["name"], {}), container)
        return list(by_name.values())
    items = [*old, *map(copy_json, new)]
    if key == "env":
        return _merge_env(items, first_new=len(old))
    if merge_key := _MERGE_KEYS.get(key):
        return list({merge_key(item): item for item in items}.values())
    return distinct(items)


def _merge_env(variables: list[Json], first_new: int) -> list[Json]:
    """Keep the last variable of each name, with the meaning that `$(NAME)` references had.

    Within one list a reference means the value before it, as it does to the kubelet. A later
    template's value reaches the references of an earlier one, as any override does.
    """
    by_name: dict[str, Json] = {}
    room = _MAX_FILLED_IN
    for index, variable in enumerate(variables):
        name = variable["name"]
        if earlier := by_name.get(name):
            between = list(by_name.values())[list(by_name).index(name) + 1 :]
            is_repeat = any(each is earlier for each in variables[first_new:index])
            for each in (variable, *(between if is_repeat else ())):
                room -= _fill_in(each, earlier, room)
            referred = _REFERENCE.findall(variable.get("value", ""))
            if any(each["name"] in referred for each in between):
                del by_name[name]  # It can refer only to those that come before it.
        by_name[name] = variable
    return list(by_name.values())


def _fill_in(variable: Json, other: Json, room: int) -> int:
    """Replace, in place, a variable's references to another by that one's value, if it is text.

    Return how many characters that read and wrote, or refuse if it would be more than `room`.
    """
    reference, value = f"$({other['name']})", variable.get("value", "")
    if reference not in value or "value" not in other:
        return 0
    size: int = len(value) + value.count(reference) * len(other["value"])
    if size > room:
        problem = f"{other['name']} is set again, and filling in {reference} takes over 128 KiB."
        raise InvalidInput([Fault(("env",), problem, f"Set {other['name']} once.")])
    variable["value"] = _REFERENCE.sub(
        lambda m: other["value"] if m[0] == reference else m[0], value
    )
    return size
