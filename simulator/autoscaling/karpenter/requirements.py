"""Karpenter's algebra of requirements: for each label, the set of values that a node may have."""

import itertools
import math
import re
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from simulator.autoscaling.karpenter.labels import ALIASES
from simulator.model.labels import Requirement

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Values(NamedTuple):
    """A set of label values: `members`, or all others that lie within the bounds."""

    members: frozenset[str] = frozenset()
    is_complement: bool = False
    least: float = -math.inf
    most: float = math.inf

    @classmethod
    def of(cls, requirement: Requirement) -> "Values":
        _, operator, values = requirement
        if operator in ("In", "NotIn"):
            return cls(frozenset(values), is_complement=operator == "NotIn")
        if operator == "Exists":
            return ANY
        if operator == "DoesNotExist" or (bound := integer_bound(values)) is None:
            return cls()
        return ANY._replace(least=bound + 1) if operator == "Gt" else ANY._replace(most=bound - 1)

    @property
    def is_empty(self) -> bool:
        return not (self.is_complement or self.members)

    @property
    def allows_absence(self) -> bool:
        """Whether Karpenter reads it as NotIn or DoesNotExist, as it does any empty set."""
        return self.is_complement == bool(self.members)

    @property
    def listed(self) -> list[str]:
        """Its values, sorted, or none if they are countless."""
        return [] if self.is_complement else sorted(self.members)

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no such label, will do."""
        if value is None:
            return self.allows_absence
        return (value in self.members) != self.is_complement and self._is_within_bounds(value)

    def intersection(self, other: "Values") -> "Values":
        if not self.is_complement:
            return Values(frozenset(filter(other.accepts, self.members)))
        if not other.is_complement:
            return other.intersection(self)
        bounds = ANY._replace(least=max(self.least, other.least), most=min(self.most, other.most))
        if bounds.least > bounds.most:
            return Values()
        excluded = filter(bounds._is_within_bounds, self.members | other.members)
        return bounds._replace(members=frozenset(excluded))

    def example(self) -> str | None:
        """Return a value that a node could be labelled with. Karpenter picks one at random."""
        if not self.is_complement:
            return min(self.members, default=None)
        numbers = map(str, itertools.count(int(max(self.least, 0))))
        return next(filter(self.accepts, itertools.islice(numbers, len(self.members) + 1)), None)

    def largest(self) -> float:
        """Return the largest number in the set. It is infinite unless the set bounds it."""
        if self.is_complement:
            return self.most
        numbers = (int(it) if _INTEGER.fullmatch(it) else math.inf for it in self.members)
        return max(numbers, default=math.inf)

    def _is_within_bounds(self, value: str) -> bool:
        if (self.least, self.most) == (-math.inf, math.inf):
            return True
        return bool(_INTEGER.fullmatch(value)) and self.least <= int(value) <= self.most


ANY = Values(is_complement=True)

Requirements: TypeAlias = Mapping[str, Values]


def integer_bound(values: tuple[str, ...]) -> int | None:
    """Return the bound of a Gt or Lt, or None unless it has one value that is an integer."""
    return int(values[0]) if len(values) == 1 and _INTEGER.fullmatch(values[0]) else None


def key_of(requirement: Requirement) -> str:
    """Return the requirement's key, or the key that it is an alias of."""
    return ALIASES.get(requirement.key, requirement.key)


def requirements_of(expressions: Iterable[Requirement]) -> Requirements:
    result: dict[str, Values] = {}
    for expression in expressions:
        key, values = key_of(expression), Values.of(expression)
        result[key] = result[key].intersection(values) if key in result else values
    return result


def intersection(first: Requirements, second: Requirements) -> Requirements:
    shared = {key: first[key].intersection(second[key]) for key in first.keys() & second.keys()}
    return {**first, **second, **shared}


def is_compatible(pool: Requirements, pod: Requirements, well_known: Container[str]) -> bool:
    """Whether a pool's requirements leave room for a pod's, whatever the instance types."""
    for key, wanted in pod.items():
        if (offered := pool.get(key)) is None:
            if not (wanted.allows_absence or key in well_known):
                return False
        elif offered.intersection(wanted).is_empty and not (
            offered.allows_absence and wanted.allows_absence
        ):
            return False
    return True
