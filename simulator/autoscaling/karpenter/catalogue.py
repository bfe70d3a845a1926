"""Instance types as columns, so that a question about every type takes a few array operations."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simulator.autoscaling.karpenter.instance_types import InstanceType, parse_types
from simulator.autoscaling.karpenter.labels import CAPACITY_TYPE, CAPACITY_TYPES, KnownLabels
from simulator.autoscaling.karpenter.requirements import Requirements, Values
from simulator.model.labels import INSTANCE_TYPE, ZONE
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.types import Labels, Mask, Vector

STORAGE = "ephemeral-storage"

_BYTES_PRICED_AS_A_CORE = 8 * 2**30
_SPECIAL_TYPE_FACTOR = 1000
# EC2's names: what a type costs for its size, as a multiple of an ordinary one. The first counts.
_FACTOR_BY_NAME = (
    (re.compile(r".*metal|([a-z][12]|[cmr][34])\."), _SPECIAL_TYPE_FACTOR),
    (re.compile(r"(?![cmrt][0-9])[a-z0-9-]+\."), 30),  # For storage, HPC or very large memory.
    (re.compile(r"[cmr][0-9]+[a-z]*[bnz]"), 1.5),  # With faster disks, network or cores.
    (re.compile(r"[cmr][0-9]+[a-z]*d"), 1.15),  # With local disks.
)
_ACCELERATORS = ("gpu", "neuron", "gaudi")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The instance types that a provider can launch. Amounts are in the scheduler's units."""

    types: NodeTable
    """Each type's name and labels. Its row is its index in every mask and vector."""
    capacity: Mapping[str, Vector]
    allocatable: Mapping[str, Vector]
    offerings: tuple[Labels, ...]
    """Each pair of a zone and a capacity type, as labels. One with no zone stands for any."""
    prices: NDArray[np.float64]
    """By type and offering: infinite if it is not offered, and NaN if it has no known price."""
    known: KnownLabels
    uncertain: frozenset[str] = frozenset()
    """The resources of which a node may have more than the catalogue says."""

    @classmethod
    def parse(cls, types: Any, well_known_labels: Iterable[str] | None = None) -> Self:
        """Read a list of `{name, labels, capacity, allocatable, offerings}`, or raise ValueError.

        Without `well_known_labels`, the keys of the types' labels are the well-known ones.
        """
        return cls.of(parse_types(types), well_known_labels)

    @classmethod
    def of(cls, types: Sequence[InstanceType], well_known: Iterable[str] | None = None) -> Self:
        places = sorted({place for it in types for place in it.prices})
        prices = [[it.prices.get(place, np.inf) for place in places] for it in types]
        keys = {key for it in types for key in it.labels} if well_known is None else well_known
        return cls(
            NodeTable(Node(it.name, it.labels, (), {}) for it in types),
            _columns([it.capacity for it in types]),
            _columns([it.allocatable for it in types]),
            tuple({CAPACITY_TYPE: kind} | ({ZONE: zone} if zone else {}) for zone, kind in places),
            np.array(prices, np.float64).reshape(len(types), len(places)),
            KnownLabels.of(keys, is_complete=well_known is not None),
            frozenset([STORAGE] if any(STORAGE not in it.allocatable for it in types) else []),
        )

    def __len__(self) -> int:
        return len(self.types)

    @property
    def names(self) -> tuple[str, ...]:
        return self.types.names

    @cached_property
    def has_zones(self) -> bool:
        return all(ZONE in offering for offering in self.offerings)

    @cached_property
    def costs(self) -> NDArray[np.float64]:
        """The prices or, if any is missing, figures that rank the offerings as prices would.

        Those favour small types and spot capacity. Specialized types come after ordinary ones,
        and accelerated, metal and old types come last.
        """
        if not np.isnan(self.prices).any():
            return self.prices
        factors = _factors_by_name(self.types).copy()
        for resource, amounts in self.capacity.items():
            if any(word in resource for word in _ACCELERATORS):
                factors[amounts > 0] = _SPECIAL_TYPE_FACTOR
        size = self.capacity["cpu"] / 1000 + self.capacity["memory"] / _BYTES_PRICED_AS_A_CORE
        by_offering = [1 + CAPACITY_TYPES.index(it[CAPACITY_TYPE]) for it in self.offerings]
        return np.where(np.isinf(self.prices), np.inf, np.outer(size * factors, by_offering))

    def capacity_of(self, resource: str) -> Vector:
        return self.capacity.get(resource, np.zeros(len(self)))

    def allocatable_of(self, resource: str) -> Vector:
        return self.allocatable.get(resource, np.zeros(len(self)))

    def matching(self, requirements: Requirements) -> Mask:
        """Return the types whose labels, and one of whose offerings, meet the requirements."""
        offered = self._is_offered[self.offerings_matching(requirements)]
        mask: Mask = np.logical_or.reduce(offered, axis=0)
        for key, values in requirements.items():
            mask &= _types_matching(self.types, key, values)
        return mask

    def offerings_matching(self, requirements: Requirements) -> list[int]:
        return [
            index
            for index, labels in enumerate(self.offerings)
            if all(requirements[key].accepts(labels[key]) for key in labels if key in requirements)
        ]

    def values(self, key: str, types: Mask, requirements: Requirements) -> list[str]:
        """Return the values of a label on some types, or on their offerings that match."""
        values, domain, _ = self.types.topology(key)
        if values:
            found = {values[it] for it in np.unique(domain[types]).tolist() if it < len(values)}
        else:
            found = {
                self.offerings[index][key]
                for index in self.offerings_matching(requirements)
                if key in self.offerings[index] and (self._is_offered[index] & types).any()
            }
        return sorted(found)

    def price_of(self, node: Labels) -> float | None:
        """Return the price of an hour of a node with these labels, if it is known."""
        row = self.types.rows.get(node.get(INSTANCE_TYPE, ""))
        if row is None:
            return None
        own = (index for index, it in enumerate(self.offerings) if it.items() <= node.items())
        return next(filter(math.isfinite, (float(self.prices[row, it]) for it in own)), None)

    def defines(self, key: str) -> bool:
        """Whether the types or their offerings give this label its value."""
        return bool(self.types.topology(key).values) or any(key in it for it in self.offerings)

    @cached_property
    def _is_offered(self) -> NDArray[np.bool_]:
        """By offering and type."""
        return np.ascontiguousarray(~np.isinf(self.prices).T)


@cached_on_table
def _factors_by_name(types: NodeTable) -> Vector:
    factors = (
        next((factor for pattern, factor in _FACTOR_BY_NAME if pattern.match(name)), 1)
        for name in types.names
    )
    return np.fromiter(factors, np.float64)


@cached_on_table
def _types_matching(types: NodeTable, key: str, wanted: Values) -> Mask:
    values, domain, _ = types.topology(key)
    if not values:  # A label that no type defines may take any value.
        return types.all_nodes()
    return np.array([wanted.accepts(value) for value in (*values, None)])[domain]


def _columns(rows: Sequence[Mapping[str, int]]) -> dict[str, Vector]:
    resources = dict.fromkeys(resource for row in rows for resource in row)
    return {it: np.array([row.get(it, 0) for row in rows], np.float64) for it in resources}
