"""The ways in which a remedy can change a job, and how much each takes from what the user meant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from orchestrator.check.edits import Edit
from orchestrator.spec.fields import RoleName
from simulator import PoolLimit, Taint


class Harm(IntEnum):
    """What a way takes from the job. A remedy's harm is the sum over its ways."""

    ADDITION = 0  # Adds what is missing: a toleration, a resource limit, or room in a pool.
    CORRECTION = 1  # Gives the name that a misspelt one stands for.
    TRIM = 2  # Takes at most a quarter off a pod's size.
    NEAR_CHANGE = 4  # Changes a rule to the nearest that the cluster can meet.
    CHANGE = 5  # Changes or drops a rule on where the pods run.
    CUT = 7  # Takes more off a pod's size, or takes executors away.
    INTRUSION = 16  # Puts the pods on nodes that are kept for other work, such as GPU nodes.


class Toleration(NamedTuple):
    """One more toleration for a role. Several become one edit to a list."""

    role: RoleName
    taint: Taint


class RaisedLimit(NamedTuple):
    """A higher limit for a pool, in thousandths."""

    limit: PoolLimit
    millis: int


Step = Sequence[Edit | Toleration | RaisedLimit]  # Made together, such as to set memory to 4g.


@dataclass(frozen=True)
class Way:
    """One thing to change, as steps from the mildest to the most drastic: 4g, 3g, 2g and so on.

    A remedy takes one step of each of its ways.
    """

    harm: Harm
    steps: Sequence[Step]
    note: str = ""  # What the user should know before taking it.
    trims: int = 0  # How many of the first steps are only a `Harm.TRIM`.

    def __bool__(self) -> bool:
        return bool(self.steps and self.steps[-1])

    def trimmed(self) -> Way:
        return replace(self, harm=Harm.TRIM, steps=self.steps[: self.trims])
