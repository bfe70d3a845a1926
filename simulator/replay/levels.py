"""What a node's pods request, over the time of a replay."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simulator.model.types import Vector


class Level(NamedTuple):
    """What a node's pods request from this moment on, in the scheduler's units."""

    at: float
    cpu: float
    memory: float


class Spans(NamedTuple):
    """The levels that lasted for some time, as columns."""

    start: Vector
    stop: Vector
    cpu: Vector
    memory: Vector


class Levels(Sequence[Level]):
    """One node's levels, in order. A replay has two for each pod, so they are packed."""

    def __init__(self, levels: Iterable[Level] = ()) -> None:
        self._values = array("d", [value for level in levels for value in level])

    def record(self, at: float, cpu: float, memory: float) -> None:
        """Add a level, in place of the last if that is of the same moment."""
        if self._values and self._values[-3] == at:
            del self._values[-3:]
        self._values.fromlist([at, cpu, memory])

    def spans(self, end: float) -> Spans:
        """Return each level that begins before `end`, with the time at which it ends."""
        start, cpu, memory = np.array(self._values).reshape(-1, 3).T
        stop = np.full(len(start), end, np.float64)
        np.minimum(start[1:], end, out=stop[:-1])
        lasts = stop > start
        return Spans(start[lasts], stop[lasts], cpu[lasts], memory[lasts])

    def __len__(self) -> int:
        return len(self._values) // 3

    def __iter__(self) -> Iterator[Level]:
        return map(Level, self._values[::3], self._values[1::3], self._values[2::3])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        first = 3 * range(len(self))[index]
        return Level(*self._values[first : first + 3])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Levels | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
