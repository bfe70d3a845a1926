"""What the plugins have in common."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from simulator.causes import Cause
from simulator.model.types import Mask, Vector

MAX_SCORE = 100.0

Veto: TypeAlias = tuple[Cause, Mask]
Vetoes: TypeAlias = Iterator[Veto]
Score: TypeAlias = Vector | float


def share_of_best(raw: Vector, feasible: Mask) -> Score:
    """Scale so that the highest feasible node has the full score."""
    best = raw[feasible].max()
    return np.floor(MAX_SCORE * raw / best) if best else 0.0
