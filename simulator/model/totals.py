"""What the pods on each node request, by resource."""

from collections.abc import Callable

import numpy as np

from simulator.model.types import Vector


class Totals(dict[str, "memoryview[float]"]):
    """A vector of requests by node, for each resource.

    Each is held as a memoryview, through which one entry is read or written far faster.
    """

    __slots__ = ("_length",)

    def __init__(self, length: int) -> None:
        self._length = length

    def __missing__(self, resource: str) -> "memoryview[float]":
        view = self[resource] = _view(np.zeros(self._length))
        return view

    def vector(self, resource: str) -> Vector:
        return self[resource].obj  # type: ignore[return-value]

    def mapped(self, change: Callable[[Vector], Vector], length: int) -> "Totals":
        """Return a copy with `change` applied to each vector. It must return a new vector."""
        clone = Totals(length)
        for resource in self:
            clone[resource] = _view(change(self.vector(resource)))
        return clone


def _view(vector: Vector) -> "memoryview[float]":
    return vector.data  # type: ignore[return-value]
