"""All nodes as columns, so that a question about every node takes a few array operations.

Copies of a cluster share a table and its cache, across threads too. That needs no lock: a cached
value is never altered, and a race only computes it twice.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from simulator.model.labels import Requirement
from simulator.model.node import Node
from simulator.model.taints import Taint
from simulator.model.types import Mask, Vector

_MAX_CACHED = 2048

T = TypeVar("T")
Args = TypeVarTuple("Args")


def get_or_compute(cache: dict[Hashable, Any], key: Hashable, compute: Callable[[], T]) -> T:
    """Return a cached value, or compute and cache it. It must not be None.

    A cache that is full is emptied.
    """
    value: T | None = cache.get(key)
    if value is None:
        if len(cache) >= _MAX_CACHED:
            cache.clear()
        value = cache[key] = compute()
    return value


def cached_on_table(
    function: Callable[["NodeTable", *Args], T],
) -> Callable[["NodeTable", *Args], T]:
    """Cache a function's results on the NodeTable that it takes. Callers must not alter them."""

    @wraps(function)
    def cached(table: "NodeTable", *args: *Args) -> T:
        key = (function, args) if args else function
        try:
            result: T = table.cache[key]
        except KeyError:
            if len(table.cache) >= _MAX_CACHED:
                table.cache.clear()
            result = table.cache[key] = function(table, *args)
        return result

    return cached


class Topology(NamedTuple):
    """How one label divides the nodes into domains."""

    values: tuple[str, ...]
    domain: NDArray[np.intp]  # An index into `values`, or one past the end without the label.
    labelled: Mask

    @property
    def is_by_node(self) -> bool:
        """Whether each node is a domain of its own, as it is by hostname."""
        return len(self.values) == len(self.domain)

    def totals(self, by_node: Vector | Mask) -> Vector:
        """Sum a value in each domain. A last zero stands for the nodes that lack the label."""
        totals = np.bincount(self.domain, by_node, len(self.values) + 1)
        totals[-1] = 0
        return totals.astype(np.float64, copy=False)

    def shared(self, by_node: Vector) -> Vector:
        """Give each node the sum of a value over its domain. Callers must not alter it."""
        return by_node if self.is_by_node else self.totals(by_node).take(self.domain)


class NodeTable:
    """An immutable list of nodes. A node's row is its index in every mask and vector."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = tuple(nodes)
        self.names = tuple(node.name for node in self.nodes)
        self.rows = {name: row for row, name in enumerate(self.names)}
        self.every_node = self.all_nodes()
        """A mask that callers must not alter."""
        self.cache: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cache a value on the table. Unlike with `cached_on_table`, the caller chooses the key."""
        return get_or_compute(self.cache, key, compute)

    def names_of(self, mask: Mask) -> list[str]:
        return sorted(self.names[row] for row in np.flatnonzero(mask).tolist())

    def where(self, test: Callable[[Node], bool]) -> Mask:
        return np.fromiter(map(test, self.nodes), np.bool_, len(self))

    def all_nodes(self) -> Mask:
        return np.ones(len(self), np.bool_)

    def named(self, names: Iterable[str]) -> Mask:
        mask = ~self.all_nodes()
        mask[[self.rows[name] for name in names if name in self.rows]] = True
        return mask

    def grouped_by(self, columns: Iterable[Mask | NDArray[np.intp]]) -> Iterator[Mask]:
        """Split the nodes into groups that agree in every column, in the order of their values."""
        group = np.zeros(len(self), np.intp)
        for column in columns:
            codes = group * (int(column.max(initial=0)) + 1) + column
            group = np.unique(codes, return_inverse=True)[1]
        return (group == index for index in range(group.max(initial=-1) + 1))

    @cached_on_table
    def allocatable(self, resource: str) -> Vector:
        return np.array([node.allocatable.get(resource, 0) for node in self.nodes], np.float64)

    @cached_on_table
    def topology(self, key: str) -> Topology:
        column = [node.labels.get(key) for node in self.nodes]
        values = tuple(value for value in dict.fromkeys(column) if value is not None)
        indexes = {value: index for index, value in enumerate((*values, None))}
        domain = np.array([indexes[value] for value in column], np.intp)
        return Topology(values, domain, domain < len(values))

    @cached_on_table
    def matching(self, requirement: Requirement) -> Mask:
        values, domain, _ = self.topology(requirement.key)
        return np.array([requirement.accepts(value) for value in (*values, None)])[domain]

    @cached_on_table
    def tainted(self) -> dict[Taint, Mask]:
        """Return each taint, with the nodes that have it."""
        masks: dict[Taint, Mask] = {}
        for row, node in enumerate(self.nodes):
            for taint in node.taints:
                if taint not in masks:
                    masks[taint] = ~self.all_nodes()
                masks[taint][row] = True
        return masks
