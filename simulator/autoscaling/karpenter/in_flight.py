"""The nodes of NodeClaims that are launched already, and the pending pods that they are for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from simulator.autoscaling.karpenter.labels import CLAIM_LABEL, with_aliases
from simulator.autoscaling.karpenter.node_pools import NodeClaim
from simulator.autoscaling.karpenter.pools import Pool
from simulator.autoscaling.karpenter.preferences import selects, without_preferences
from simulator.autoscaling.provider import NodeTemplate, Offer
from simulator.model.footprint import Footprint
from simulator.model.labels import INSTANCE_TYPE, JOB_LABEL
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.taints import tolerated


def on_their_way(state: ClusterState, pools: Sequence[Pool], pod: Candidate) -> Iterator[Offer]:
    """Yield the nodes that are on their way, if they look as if they suit."""
    claims = [(pool, claim) for pool in pools for claim in pool.in_flight()]
    if not claims:
        return
    insisted, requests = without_preferences(pod.constraints)[0], pod.footprint.requests.items()
    pending = {kind: list(pods) for kind, pods in state.cached(_pending, lambda: _pending(state))}
    for pool, claim in sorted(claims, key=lambda it: -it[1].made_for.get("cpu", 0)):
        template, awaited = _template(pool, claim), _take_awaited(claim, pending)
        node = template.node
        is_small = any(node.allocatable.get(name, 0) < amount for name, amount in requests)
        is_closed = is_small or insisted.untolerated(node.taints)
        if not is_closed and selects(pod.constraints, node.labels):
            yield Offer(template, 1, awaited)


def _template(pool: Pool, claim: NodeClaim) -> NodeTemplate:
    labels = with_aliases(claim.node.labels) | {CLAIM_LABEL: claim.node.name}
    types = (labels[INSTANCE_TYPE],) if INSTANCE_TYPE in labels else ()
    price = pool.types.catalogue.price_of(labels)
    node = replace(claim.node, labels=labels, pool=pool.name, instance_types=types, price=price)
    return NodeTemplate(node, tuple(it.pod for it in pool.daemon_sets if it.starts_on(node)))


def _pending(state: ClusterState) -> list[tuple[Footprint, list[Pod]]]:
    """Return the pods that wait for a node, by kind, the largest first as Karpenter packs them."""
    by_kind: dict[Footprint, list[Pod]] = {}
    for pod in state.pods.values():
        if pod.node is None and not (pod.is_simulated or pod.is_terminating or pod.is_permanent):
            by_kind.setdefault(pod.footprint, []).append(pod)

    def rank(kind: Footprint) -> tuple[float, ...]:
        # Of two that a claim may be for, a launched job's pod is known to suit some node.
        is_of_a_job = JOB_LABEL in by_kind[kind][0].labels
        return kind.requests.get("cpu", 0), kind.requests.get("memory", 0), is_of_a_job

    return [(kind, by_kind[kind]) for kind in sorted(by_kind, key=rank, reverse=True)]


def _take_awaited(claim: NodeClaim, pending: dict[Footprint, list[Pod]]) -> tuple[Pod, ...]:
    """Remove and return the pods that a claim seems to be for. It names only their sum."""
    left: dict[str, float] = dict(claim.made_for)
    taints = [it for it in claim.node.taints if it.effect != "PreferNoSchedule"]
    taken: list[Pod] = []
    for kind, pods in pending.items():
        if pods and all(tolerated(it, kind.tolerations) for it in taints):
            shares = (left.get(name, 0) / amount for name, amount in kind.requests.items())
            count = min(math.floor(min(shares)), len(pods))
            taken += pods[:count]
            del pods[:count]
            left |= {name: left.get(name, 0) - count * it for name, it in kind.requests.items()}
    return tuple(taken)
