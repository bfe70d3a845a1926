"""Reads a user's list of instance types, and names the entry and the fault if it is wrong."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from simulator.autoscaling.karpenter.labels import CAPACITY_TYPES
from simulator.model.labels import INSTANCE_TYPE
from simulator.model.node import parse_allocatable
from simulator.model.types import Json, Labels

MAX_TYPES = 5000
MAX_ZONES = 100

_FIELDS = ("name", "labels", "capacity", "allocatable", "offerings")
_OFFERING_FIELDS = ("zone", "capacityType", "price")
_DEFAULT_PODS = {"pods": 110}

Prices: TypeAlias = Mapping[tuple[str, str], float]
"""By zone, which is empty for any, and capacity type. NaN stands for an unknown price."""


class InstanceType(NamedTuple):
    """One type, with its amounts in the scheduler's units."""

    name: str
    labels: Labels
    capacity: Mapping[str, int]
    allocatable: Mapping[str, int]
    prices: Prices


def parse_types(entries: Any) -> list[InstanceType]:
    """Read a list of types, or raise ValueError."""
    if not isinstance(entries, list | tuple) or not entries:
        raise ValueError("expected a list of instance types, each with a name and its capacity")
    if len(entries) > MAX_TYPES:
        raise ValueError(f"there are {len(entries)} instance types, and the limit is {MAX_TYPES}")
    types: dict[str, InstanceType] = {}
    for number, entry in enumerate(entries, 1):
        name = entry.get("name") if isinstance(entry, Mapping) else None
        try:
            parsed = _parse_type(entry)
            if types.setdefault(parsed.name, parsed) is not parsed:
                raise ValueError("an earlier entry has the same name")
        except ValueError as error:
            label = f" ({name})" if name and isinstance(name, str) else ""
            raise ValueError(f"instance type {number}{label}: {error}") from error
    if len({zone for it in types.values() for zone, _ in it.prices}) > MAX_ZONES:
        raise ValueError(f"the offerings name more than {MAX_ZONES} zones, which is the limit")
    return list(types.values())


def _parse_type(entry: Any) -> InstanceType:
    fields = _mapping(entry, "the entry", _FIELDS)
    name = _text(fields.get("name"), "name")
    labels = _mapping(fields.get("labels", {}), "labels")
    capacity = _amounts(fields, "capacity")
    allocatable = _amounts(fields, "allocatable") if "allocatable" in fields else capacity
    for resource, amount in allocatable.items():
        if amount > capacity.get(resource, amount):
            raise ValueError(f"allocatable.{resource} is more than capacity.{resource}")
    return InstanceType(
        name,
        {INSTANCE_TYPE: name} | {key: _text(it, f"labels.{key}") for key, it in labels.items()},
        _DEFAULT_PODS | allocatable | capacity,
        _DEFAULT_PODS | capacity | allocatable,
        _prices(fields.get("offerings", [{"capacityType": it} for it in ("spot", "on-demand")])),
    )


def _amounts(fields: Json, field: str) -> dict[str, int]:
    amounts: dict[str, int] = {}
    for resource, quantity in _mapping(fields.get(field, {}), field).items():
        try:
            amounts |= parse_allocatable({resource: quantity})
        except ValueError as error:
            raise ValueError(f"{field}.{resource}: {error}") from error
        if amounts[resource] < 0:
            raise ValueError(f"{field}.{resource} is negative")
    for resource in ("cpu", "memory"):
        if not amounts.get(resource):
            raise ValueError(f"{field}.{resource} is missing or zero")
    return amounts


def _prices(offerings: Any) -> Prices:
    if not isinstance(offerings, list):
        raise ValueError(f"offerings must be a list, not {reprlib.repr(offerings)}")
    prices = {}
    for index, offering in enumerate(offerings):
        path = f"offerings[{index}]"
        fields = _mapping(offering, path, _OFFERING_FIELDS)
        zone = _text(fields["zone"], f"{path}.zone") if "zone" in fields else ""
        if (kind := fields.get("capacityType")) not in CAPACITY_TYPES:
            raise ValueError(f"{path}.capacityType must be one of {', '.join(CAPACITY_TYPES)}")
        price = fields.get("price")
        if price is not None and not (type(price) in (int, float) and 0 <= price < 1e9):
            raise ValueError(f"{path}.price must be a number such as 0.19, the price of an hour")
        prices[zone, kind] = math.nan if price is None else float(price)
    return prices


def _mapping(value: Any, path: str, fields: tuple[str, ...] = ()) -> Json:
    if not isinstance(value, Mapping):
        raise ValueError(f"{path} must be a mapping, not {reprlib.repr(value)}")
    for key in value:
        if not isinstance(key, str) or (fields and key not in fields):
            known = f"; its fields are {', '.join(fields)}" if fields else ""
            raise ValueError(f"{path} can't have the key {reprlib.repr(key)}{known}")
    return value


def _text(value: Any, path: str) -> str:
    """Return a name or a label's value. YAML reads `8` and `true` as other things than text."""
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str) or not (value or path.startswith("labels.")):
        raise ValueError(f"{path} is missing, or is not text")
    return value
