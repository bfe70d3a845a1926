"""Karpenter's choice of instance types in one pool, and the node that it launches from them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.labels import with_aliases
from simulator.autoscaling.karpenter.pool_types import PoolTypes, match, too_few_values
from simulator.autoscaling.karpenter.pools import Pool
from simulator.autoscaling.karpenter.preferences import Try, selects
from simulator.autoscaling.karpenter.requirements import Requirements, Values
from simulator.autoscaling.provider import NodeTemplate, Offer
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.types import Labels, Mask, Vector

_MAX_NAMED_TYPES = 60  # As many as Karpenter lets the cloud choose from.


@dataclass(frozen=True, eq=False)
class Choice:
    """What a NodeClaim for one pod would hold: its requirements, and its candidate types."""

    pool: Pool
    types: PoolTypes
    requirements: Requirements
    candidates: Mask
    room: Vector  # How many such pods each type holds.

    @classmethod
    def unlimited(cls, pool: Pool, attempt: Try, pod: Candidate) -> Self | None:
        """Return the pool's choice if it had no limits, or None if it can't serve the pod."""
        if attempt.untolerated(pool.spec.template.taints):
            return None
        for types in pool.all_types():
            matched = match(types, attempt.expressions)
            if matched is None or not matched.types.any():
                continue
            room = types.room(pod.footprint)
            if (suitable := matched.types & (room >= 1)).any():
                return cls(pool, types, matched.requirements, suitable, room).among(suitable)
        return None

    @property
    def catalogue(self) -> Catalogue:
        return self.types.catalogue

    @cached_property
    def costs(self) -> Vector:
        """The cost of each type's cheapest offering that meets the requirements."""
        costs: Vector = self.catalogue.costs[:, self._offerings].min(axis=1)
        return costs

    def among(self, types: Mask) -> Self | None:
        """Return it with only these candidates, or None if too few are left."""
        left = self.candidates & types
        return replace(self, candidates=left) if self._are_enough(left) else None

    def within_limits(self) -> Self | None:
        return self.among(self.pool.within_limits(self.catalogue)) if self.pool.remaining else self

    def in_domain(self, labels: Labels) -> Self | None:
        """Return it for a node with these labels, or None if no candidate can have them."""
        pinned = {key: Values(frozenset([value])) for key, value in labels.items()}
        requirements = {**self.requirements, **pinned}
        left = self.candidates & self.catalogue.matching(requirements)
        return replace(self, requirements=requirements, candidates=left) if left.any() else None

    def offer(self, pods: int, most_on_a_node: float = math.inf) -> Offer:
        """Size nodes for a batch of pods as Karpenter does.

        It puts as many on a node as any candidate holds, and launches the cheapest that holds them.
        """
        each = self._most_that_fit(int(min(pods, most_on_a_node)))
        rows = np.flatnonzero(self.candidates & (self.room >= each))
        rows = rows[np.argsort(self.costs[rows], kind="stable")[:_MAX_NAMED_TYPES]]
        row, names = int(rows[0]), self.catalogue.names
        node = replace(self.node(row), instance_types=tuple(names[it] for it in rows.tolist()))
        daemons = (it for it, on in self.types.daemons.items() if on[row] and it.starts_on(node))
        template = NodeTemplate(node, tuple(it.pod for it in daemons))
        return Offer(template, int(min(pods // each, self.pool.headroom(node))))

    def is_of_use_to(self, pod: Candidate) -> bool:
        """Whether its node meets the pod's selector. For a pod that contradicts itself it can't."""
        return selects(pod.constraints, self.node(self.cheapest()).labels)

    def cheapest(self) -> int:
        """Return the row of the cheapest candidate."""
        return int(np.where(self.candidates, self.costs, np.inf).argmin())

    def node(self, row: int) -> Node:
        """Return a new node of the type in this row, from its cheapest offering."""
        catalogue = self.catalogue
        offering = min(self._offerings, key=catalogue.costs[row].__getitem__)
        given = {**catalogue.types.nodes[row].labels, **catalogue.offerings[offering]}
        # A label that the type leaves open takes some value that the pool and the pod allow.
        chosen = {
            key: value
            for key, values in self.requirements.items()
            if not catalogue.defines(key) and (value := values.example()) is not None
        }
        price = float(catalogue.prices[row, offering])
        return Node(
            self.pool.name,
            with_aliases(chosen | given),
            self.types.template.taints,
            {name: int(it[row]) for name, it in catalogue.allocatable.items() if it[row]},
            pool=self.pool.name,
            capacity={name: int(it[row]) for name, it in catalogue.capacity.items() if it[row]},
            price=None if math.isnan(price) else price,
        )

    @cached_property
    def _offerings(self) -> list[int]:
        return self.catalogue.offerings_matching(self.requirements)

    def _are_enough(self, types: Mask) -> bool:
        template = self.types.template
        return bool(types.any()) and not too_few_values(
            template, self.catalogue, types, self.requirements
        )

    def _most_that_fit(self, pods: int) -> int:
        """Return how many of the pods can share a node, while enough candidates are left."""
        counts = np.minimum(self.room[self.candidates], pods)
        if not self.types.template.min_values:
            return int(counts.max())
        descending = map(int, np.unique(counts)[::-1])
        return next(
            (it for it in descending if self._are_enough(self.candidates & (self.room >= it))),
            int(counts.min()),
        )
