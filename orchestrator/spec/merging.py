"""Lays one pod template over another. The result shares nothing mutable with either."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from orchestrator.spec.fields import Json

T = TypeVar("T")


def _by(*fields: str) -> Callable[[Json], Hashable]:
    return lambda item: tuple(item.get(field) for field in fields)


# A later item takes the place of an earlier one with the same identity.
_IDENTITY: Mapping[str, Callable[[Json], Hashable]] = {
    "env": _by("name"),
    "options": _by("name"),
    "ports": lambda port: (port["containerPort"], port.get("protocol") or "TCP"),
    "sysctls": _by("name"),
    "topologySpreadConstraints": _by("topologyKey", "whenUnsatisfiable"),
    "volumeDevices": _by("devicePath"),
    "volumeMounts": _by("mountPath"),
    "volumes": _by("name"),
}
_CONTAINER_LISTS = ("containers", "initContainers")
# Half of one of these and half of another would be neither.
_INDIVISIBLE = frozenset(
    {"appArmorProfile", "args", "command", "postStart", "preStop", "seccompProfile"}
    | {"livenessProbe", "readinessProbe", "startupProbe"}
)


def fresh(value: T) -> T:
    """Copy JSON-like data, several times faster than `deepcopy` does."""
    copy: Any = value
    if isinstance(value, dict):  # Most values are text, and a call for each would double the time.
        copy = {key: it if type(it) is str else fresh(it) for key, it in value.items()}
    elif isinstance(value, list | tuple):
        copy = [fresh(item) for item in value]
    return copy  # type: ignore[no-any-return]


def distinct(items: Iterable[T]) -> list[T]:
    kept: list[T] = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def overlay(*templates: Json) -> Json:
    merged: Json = {}
    for template in templates:
        lay_over(merged, template)
    return merged


def lay_over(base: Json, patch: Json) -> None:
    """Change `base`, which the caller must own."""
    for key, new in patch.items():
        if type(new) is str:
            base[key] = new
        elif isinstance(new, dict) and key not in _INDIVISIBLE:
            lay_over(base.setdefault(key, {}), new)
        elif isinstance(new, list | tuple) and key not in _INDIVISIBLE:
            base[key] = _join(key, base.get(key, []), new)
        else:
            base[key] = fresh(new)


def _join(key: str, old: list[Any], new: Iterable[Any]) -> list[Any]:
    if key in _CONTAINER_LISTS:
        by_name = {container["name"]: container for container in old}
        for container in new:
            lay_over(by_name.setdefault(container["name"], {}), container)
        return list(by_name.values())
    items = [*old, *map(fresh, new)]
    if identity := _IDENTITY.get(key):
        return list({identity(item): item for item in items}.values())
    return distinct(items)
