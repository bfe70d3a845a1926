"""What a pod asks of its node. Pods that ask the same share one Constraints."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import orjson

from simulator.model.affinity import PREFERRED, REQUIRED, SpreadConstraint, named_labels
from simulator.model.labels import Requirement, equalities
from simulator.model.taints import Toleration, parse_tolerations
from simulator.model.types import Json, Labels


class NodeTerm(NamedTuple):
    """Requirements on a node's labels and name that must all hold. With none, it matches none."""

    labels: tuple[Requirement, ...]
    names: tuple[Requirement, ...]

    @classmethod
    def parse(cls, term: Json) -> Self:
        return cls(
            tuple(map(Requirement.parse, term.get("matchExpressions") or ())),
            tuple(map(Requirement.parse, term.get("matchFields") or ())),
        )


@dataclass(frozen=True, eq=False, slots=True)
class Constraints:
    node_name: str | None
    node_selector: tuple[Requirement, ...]
    required_terms: tuple[NodeTerm, ...] | None
    preferred_terms: tuple[tuple[int, NodeTerm], ...]
    tolerations: tuple[Toleration, ...]
    spread: tuple[SpreadConstraint, ...]
    images: tuple[str, ...]


def constraints_of(labels: Labels, spec: Json) -> Constraints:
    spread = spec.get("topologySpreadConstraints") or ()
    containers = (*(spec.get("initContainers") or ()), *spec["containers"])
    essentials = (
        spec.get("nodeName"),
        spec.get("nodeSelector") or {},
        (spec.get("affinity") or {}).get("nodeAffinity") or {},
        spec.get("tolerations"),
        spread,
        spread and named_labels(spread, labels),
        [container.get("image") or "" for container in containers],
    )
    return _parse(orjson.dumps(essentials))


@lru_cache(maxsize=4096)
def _parse(essentials: bytes) -> Constraints:
    node_name, selector, affinity, tolerations, spread, labels, images = orjson.loads(essentials)
    required = affinity.get(REQUIRED)
    return Constraints(
        node_name or None,
        equalities(selector),
        None
        if required is None
        else tuple(map(NodeTerm.parse, required.get("nodeSelectorTerms") or ())),
        tuple(
            (int(weighted["weight"]), NodeTerm.parse(weighted.get("preference") or {}))
            for weighted in affinity.get(PREFERRED) or ()
        ),
        parse_tolerations(tolerations),
        tuple(SpreadConstraint.parse(constraint, labels) for constraint in spread),
        tuple(images),
    )
