"""All nodes, as columns, so that a question about every node is a few array operations."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from simulator.model.labels import Requirement
from simulator.model.node import Node
from simulator.model.taints import Taint
from simulator.model.types import Mask, Vector

_MOST_REMEMBERED = 2048

T = TypeVar("T")
Args = TypeVarTuple("Args")


def recalled(memory: dict[Hashable, Any], question: Hashable, answer: Callable[[], T]) -> T:
    """Work an answer out once. It must not be None."""
    known: T | None = memory.get(question)
    if known is None:
        if len(memory) >= _MOST_REMEMBERED:
            memory.clear()
        known = memory[question] = answer()
    return known


def remembered(function: Callable[["NodeTable", *Args], T]) -> Callable[["NodeTable", *Args], T]:
    """Keep a function's results with the table that they describe. Callers must not alter them."""

    @wraps(function)
    def recall(table: "NodeTable", *args: *Args) -> T:
        key = (function, args)
        try:
            result: T = table.memory[key]
        except KeyError:
            if len(table.memory) >= _MOST_REMEMBERED:
                table.memory.clear()
            result = table.memory[key] = function(table, *args)
        return result

    return recall


class Topology(NamedTuple):
    """How one label divides the nodes into domains."""

    values: tuple[str, ...]
    domain: NDArray[np.intp]  # An index into `values`, or one past the end without the label.
    labelled: Mask

    def totals(self, by_node: Vector | Mask) -> Vector:
        """The sum in each domain, and a last zero for the nodes that are in none."""
        totals = np.bincount(self.domain, by_node, len(self.values) + 1)
        totals[-1] = 0
        return totals.astype(np.float64, copy=False)

    def shared(self, by_node: Vector) -> Vector:
        """For each node, the sum in its domain."""
        return self.totals(by_node)[self.domain]


class NodeTable:
    """Never changes, so copies of a cluster share it, along with all that was worked out on it."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = tuple(nodes)
        self.names = tuple(node.name for node in self.nodes)
        self.rows = {name: row for row, name in enumerate(self.names)}
        self.memory: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def recall(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Like `remembered`, for an answer that needs more than the question to be worked out."""
        return recalled(self.memory, question, answer)

    def names_of(self, mask: Mask) -> list[str]:
        return sorted(self.names[row] for row in np.flatnonzero(mask).tolist())

    def where(self, test: Callable[[Node], bool]) -> Mask:
        return np.fromiter(map(test, self.nodes), np.bool_, len(self))

    def everywhere(self) -> Mask:
        return np.ones(len(self), np.bool_)

    def named(self, names: Iterable[str]) -> Mask:
        mask = ~self.everywhere()
        mask[[self.rows[name] for name in names if name in self.rows]] = True
        return mask

    def alike_in(self, columns: Iterable[Mask | NDArray[np.intp]]) -> Iterator[Mask]:
        """Split the nodes into groups that agree in every column, in the order of their values."""
        group = np.zeros(len(self), np.intp)
        for column in columns:
            codes = group * (int(column.max(initial=0)) + 1) + column
            group = np.unique(codes, return_inverse=True)[1]
        return (group == index for index in range(group.max(initial=-1) + 1))

    @remembered
    def allocatable(self, resource: str) -> Vector:
        return np.array([node.allocatable.get(resource, 0) for node in self.nodes], np.float64)

    @remembered
    def topology(self, key: str) -> Topology:
        column = [node.labels.get(key) for node in self.nodes]
        values = tuple(value for value in dict.fromkeys(column) if value is not None)
        indexes = {value: index for index, value in enumerate((*values, None))}
        domain = np.array([indexes[value] for value in column], np.intp)
        return Topology(values, domain, domain < len(values))

    @remembered
    def matching(self, requirement: Requirement) -> Mask:
        values, domain, _ = self.topology(requirement.key)
        return np.array([requirement.accepts(value) for value in (*values, None)])[domain]

    @remembered
    def tainted(self) -> dict[Taint, Mask]:
        masks: dict[Taint, Mask] = {}
        for row, node in enumerate(self.nodes):
            for taint in node.taints:
                if taint not in masks:
                    masks[taint] = ~self.everywhere()
                masks[taint][row] = True
        return masks
