"""The labels that a pod requires of a node, and those that a cluster's nodes can have."""

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.check.placed_job import PlacedJob
from orchestrator.spec.fields import RoleName
from simulator import Requirement
from simulator.autoscaling.karpenter.pools import pools_in
from simulator.autoscaling.karpenter.provider import Karpenter

_MAX_REQUIREMENTS = 10


def required_labels(placed: PlacedJob, role: RoleName) -> dict[Requirement, bool]:
    """Map a role's requirements that list values to whether they are in its node selector."""
    constraints = placed.candidate(role).constraints
    in_affinity = (it for term in constraints.required_terms or () for it in term.labels)
    listing = [it for it in (*constraints.node_selector, *in_affinity) if it.operator == "In"]
    return {it: it in constraints.node_selector for it in listing[:_MAX_REQUIREMENTS]}


def known_labels(placed: PlacedJob) -> dict[str, set[str]]:
    """Return each label's values, on the cluster's nodes and on those that its pools could add."""
    values = defaultdict(set)
    for key, value in _labels(placed):
        values[key].add(value)
    return dict(values)


def _labels(placed: PlacedJob) -> Iterator[tuple[str, str]]:
    state = placed.cluster.state
    for node in state.nodes.nodes:
        yield from node.labels.items()
    for provider in placed.cluster.providers(placed.pools):
        for status in provider.statuses(state):
            yield from status.labels.items()
        for pool in pools_in(state, provider.objects) if isinstance(provider, Karpenter) else ():
            catalogue, requirements = pool.types.catalogue, pool.spec.template.requirements
            for key in catalogue.known.keys:
                offered = catalogue.values(key, pool.types.allowed, requirements)
                yield from ((key, it) for it in offered)
            for key, values in requirements.items():
                yield from ((key, it) for it in values.listed)
