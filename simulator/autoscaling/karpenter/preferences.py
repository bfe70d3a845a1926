"""How Karpenter reads a pod's node selector and affinity, and relaxes them one step at a time."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from simulator.autoscaling.karpenter.labels import CAPACITY_TYPE, CAPACITY_TYPES, KnownLabels
from simulator.autoscaling.karpenter.requirements import key_of, requirements_of
from simulator.autoscaling.pool_labels import KARPENTER_POOL
from simulator.model.constraints import Constraints, NodeTerm
from simulator.model.labels import Requirement, Selector
from simulator.model.taints import Taint, Toleration, tolerated
from simulator.model.types import Labels

_NO_TERM = NodeTerm((), ())
_ANY_PREFER_NO_SCHEDULE = Toleration(key="", any_value=True, value="", effect="PreferNoSchedule")


class Try(NamedTuple):
    """What Karpenter requires for a pod in one pass over the pools."""

    expressions: tuple[Requirement, ...]
    tolerations: tuple[Toleration, ...]

    def untolerated(self, taints: tuple[Taint, ...]) -> list[Taint]:
        return [it for it in taints if not tolerated(it, self.tolerations)]


@lru_cache(maxsize=1024)
def tries(pod: Constraints) -> tuple[Try, ...]:
    """Return the tries in order. The first that some pool can meet decides.

    Each takes the first remaining required term and the heaviest remaining preferred one. Required
    terms are dropped first, down to the last one, and never come back.
    """
    required = pod.required_terms or (_NO_TERM,)
    preferred = [term for _, term in sorted(pod.preferred_terms, key=lambda it: -it[0])]
    heaviest, *lighter = *preferred, _NO_TERM
    steps = [(it, heaviest) for it in required] + [(required[-1], it) for it in lighter]
    strict = [Try(pod.node_selector + a.labels + b.labels, pod.tolerations) for a, b in steps]
    return (*strict, without_preferences(pod)[-1])


def without_preferences(pod: Constraints) -> list[Try]:
    """Return only what the pod insists on: one try for each required term."""
    tolerations = (*pod.tolerations, _ANY_PREFER_NO_SCHEDULE)
    terms = pod.required_terms or (_NO_TERM,)
    return [Try(pod.node_selector + term.labels, tolerations) for term in terms]


def selects(pod: Constraints, labels: Labels) -> bool:
    """Whether a new node with these labels meets a pod's node selector and required affinity."""
    terms = pod.required_terms
    return Selector(pod.node_selector).matches(labels) and (
        terms is None or any(it.labels and Selector(it.labels).matches(labels) for it in terms)
    )


@lru_cache(maxsize=1024)
def objections(pod: Constraints, known: KnownLabels) -> tuple[str, ...]:
    """Return the reasons why Karpenter ignores the pod, whatever its pools are."""
    faults = dict.fromkeys(_forbidden(pod, known))
    return tuple(f"Karpenter makes no node for a pod that {fault}" for fault in faults)


def _forbidden(pod: Constraints, known: KnownLabels) -> Iterator[str]:
    terms = pod.required_terms or ()
    if pod.node_name or any(term.names for term in terms):
        yield "chooses nodes by name"
    for expression in (*pod.node_selector, *(it for term in terms for it in term.labels)):
        _, operator, values = expression
        if known.forbids(key := key_of(expression)):
            yield f"has a requirement on the label {key}"
        elif key == CAPACITY_TYPE and operator == "In" and set(values).isdisjoint(CAPACITY_TYPES):
            yield f"requires a capacity type other than {', '.join(CAPACITY_TYPES)}"
    pools = requirements_of(tries(pod)[0].expressions).get(KARPENTER_POOL)
    if pools is not None and pools.is_empty:
        yield f"rules out every value of the label {KARPENTER_POOL}"
