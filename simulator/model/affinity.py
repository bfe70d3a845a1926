"""Rules that tie a pod's place to other pods: affinity, anti-affinity and topology spread."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from simulator.model.labels import Selector
from simulator.model.types import Json, Labels

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class AffinityTerm(NamedTuple):
    """A pod's term to share a topology domain with some pods, or to keep out of theirs."""

    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    topology_key: str
    attracts: bool  # False for anti-affinity.
    weight: int | None  # None if the term is required.
    crosses_namespaces: bool

    @property
    def is_required(self) -> bool:
        return self.weight is None

    @property
    def forbids(self) -> bool:
        """Whether it is a required anti-affinity term. Every other kind counts in scores."""
        return self.weight is None and not self.attracts

    def selects(self, labels: Labels, namespace: str, namespace_labels: Labels) -> bool:
        in_scope = namespace in self.namespaces or (
            self.namespace_selector is not None
            and self.namespace_selector.matches(namespace_labels)
        )
        return in_scope and self.selector.matches(labels)


class SpreadConstraint(NamedTuple):
    """One of a pod's `topologySpreadConstraints`."""

    selector: Selector
    topology_key: str
    max_skew: int
    min_domains: int
    is_required: bool
    honours_affinity: bool
    honours_taints: bool

    @classmethod
    def parse(cls, constraint: Json, labels: Labels) -> Self:
        return cls(
            Selector.of_term(constraint, labels),
            constraint["topologyKey"],
            int(constraint["maxSkew"]),
            int(constraint.get("minDomains") or 1),
            is_required=constraint.get("whenUnsatisfiable") != "ScheduleAnyway",
            honours_affinity=constraint.get("nodeAffinityPolicy") != "Ignore",
            honours_taints=constraint.get("nodeTaintsPolicy") == "Honor",
        )


def raw_terms(affinity: Json) -> Iterator[tuple[Json, bool, int | None]]:
    """Yield each pod affinity or anti-affinity term as written, with `attracts` and its weight."""
    for kind, attracts in (("podAffinity", True), ("podAntiAffinity", False)):
        if rules := affinity.get(kind):
            for term in rules.get(REQUIRED) or ():
                yield term, attracts, None
            for weighted in rules.get(PREFERRED) or ():
                yield weighted["podAffinityTerm"], attracts, int(weighted["weight"])


def parse_term(
    term: Json, attracts: bool, weight: int | None, namespace: str, labels: Labels
) -> AffinityTerm:
    named, selector = term.get("namespaces") or (), term.get("namespaceSelector")
    crosses_namespaces = bool(named) or selector is not None
    return AffinityTerm(
        Selector.of_term(term, labels),
        frozenset(named if crosses_namespaces else [namespace]),
        None if selector is None else Selector.parse(selector),
        term["topologyKey"],
        attracts,
        weight,
        crosses_namespaces,
    )


def named_labels(terms: Iterable[Json], labels: Labels) -> dict[str, str]:
    """Return those of a pod's labels that the terms name in `matchLabelKeys` or its opposite."""
    return {
        key: labels[key]
        for term in terms
        for field in ("matchLabelKeys", "mismatchLabelKeys")
        for key in term.get(field) or ()
        if key in labels
    }
