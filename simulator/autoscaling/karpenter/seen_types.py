"""The instance types of a pool's own nodes. They prove that a pod fits, but never the opposite."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import orjson

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.ec2 import ZONE_ID
from simulator.autoscaling.karpenter.instance_types import InstanceType
from simulator.autoscaling.karpenter.labels import CAPACITY_TYPE, CAPACITY_TYPES, KnownLabels
from simulator.model.labels import INSTANCE_TYPE, ZONE
from simulator.model.node import Node

_OFFERING_KEYS = (ZONE, ZONE_ID, CAPACITY_TYPE)


def catalogue(nodes: Iterable[Node], known: KnownLabels, provider: str) -> Catalogue:
    """Return the nodes' types, each offered only where and how one of the nodes was bought."""
    samples: dict[str, Node] = {}
    places: dict[str, set[tuple[str, str]]] = {}
    for node in nodes:
        name, kind = node.labels.get(INSTANCE_TYPE), node.labels.get(CAPACITY_TYPE)
        if name and "cpu" in node.allocatable and "memory" in node.allocatable:
            samples.setdefault(name, node)
            place = node.labels.get(ZONE, ""), kind if kind in CAPACITY_TYPES else "on-demand"
            places.setdefault(name, set()).add(place)
    types = [
        (
            name,
            {
                key: value
                for key, value in node.labels.items()
                if key in known.keys or known.may_include(key, provider)
                if key not in _OFFERING_KEYS
            },
            {**node.allocatable, **node.capacity},
            node.allocatable,
            sorted(places[name]),
        )
        for name, node in sorted(samples.items())
    ]
    return _build(orjson.dumps(types))


@lru_cache(maxsize=128)
def _build(text: bytes) -> Catalogue:
    """Return the same instance for the same types, so that what is cached for it stays of use."""
    built = Catalogue.of(
        [
            InstanceType(
                name, labels, capacity, allocatable, {tuple(it): math.nan for it in places}
            )
            for name, labels, capacity, allocatable, places in orjson.loads(text)
        ]
    )
    # A label that none of the nodes has must not be taken for granted.
    return replace(built, known=KnownLabels(frozenset(filter(built.defines, built.known.keys))))
