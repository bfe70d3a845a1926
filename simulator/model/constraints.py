"""What a pod asks of its node."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import orjson

from simulator.model.affinity import PREFERRED, REQUIRED, SpreadConstraint, named_labels
from simulator.model.labels import Requirement, equalities
from simulator.model.taints import Toleration, parse_tolerations
from simulator.model.types import Json, Labels


class NodeTerm(NamedTuple):
    """A node selector term, all of whose requirements must hold. An empty one matches no node."""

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
    """The fields of a pod's spec that choose among nodes.

    Pods with equal fields share one instance, so caches can use its identity as a key.
    """

    node_name: str | None
    node_selector: tuple[Requirement, ...]
    required_terms: tuple[NodeTerm, ...] | None
    preferred_terms: tuple[tuple[int, NodeTerm], ...]
    tolerations: tuple[Toleration, ...]
    spread: tuple[SpreadConstraint, ...]
    images: tuple[str, ...]


def constraints_of(labels: Labels, spec: Json) -> Constraints:
    """Return a pod's constraints, which are parsed only the first time that they are seen."""
    spread = spec.get("topologySpreadConstraints") or ()
    containers = (*(spec.get("initContainers") or ()), *spec["containers"])
    relevant_fields = (
        spec.get("nodeName"),
        spec.get("nodeSelector") or {},
        (spec.get("affinity") or {}).get("nodeAffinity") or {},
        spec.get("tolerations"),
        spread,
        spread and named_labels(spread, labels),
        [container.get("image") or "" for container in containers],
    )
    return _parse(orjson.dumps(relevant_fields).decode())  # The bytes would keep a 4 KB buffer.


@lru_cache(maxsize=4096)
def _parse(relevant_fields: str) -> Constraints:
    node_name, selector, affinity, tolerations, spread, labels, images = orjson.loads(
        relevant_fields
    )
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
