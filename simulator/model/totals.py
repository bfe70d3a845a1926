"""What the pods on each node request, by resource."""

from collections.abc import Callable

import numpy as np

from simulator.model.types import Vector


class Totals(dict[str, "memoryview[float]"]):
    """Each is a view of a vector, through which one entry is read or written far faster."""

    __slots__ = ("_length",)

    def __init__(self, length: int) -> None:
        self._length = length

    def __missing__(self, resource: str) -> "memoryview[float]":
        view = self[resource] = _view(np.zeros(self._length))
        return view

    def vector(self, resource: str) -> Vector:
        return self[resource].obj  # type: ignore[return-value]

    def mapped(self, change: Callable[[Vector], Vector], length: int) -> "Totals":
        """`change` must return a new vector."""
        twin = Totals(length)
        for resource in self:
            twin[resource] = _view(change(self.vector(resource)))
        return twin


def _view(vector: Vector) -> "memoryview[float]":
    return vector.data  # type: ignore[return-value]
