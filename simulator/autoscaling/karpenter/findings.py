"""Why one pool adds no node for a pod: a rejection, a limit, or something that Berth can't tell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulator.autoscaling.karpenter.choices import Choice
from simulator.autoscaling.karpenter.gaps import Gap
from simulator.autoscaling.karpenter.mismatches import Mismatches
from simulator.autoscaling.karpenter.pools import Pool
from simulator.autoscaling.karpenter.preferences import objections, tries, without_preferences
from simulator.autoscaling.karpenter.topology import Domains
from simulator.autoscaling.provider import NODES, PoolKind, PoolLimit, least_capacity
from simulator.causes import Cause, Insufficient, LabelMismatch
from simulator.model.pod import Candidate
from simulator.model.resources import from_scheduler_units, scheduler_units
from simulator.model.state import ClusterState
from simulator.rejections import (
    PoolCannotServe,
    PoolCause,
    PoolUnavailable,
    Rejection,
    rejections,
)


class Finding(NamedTuple):
    """One of the three is set, or none if the pool can serve the pod."""

    rejection: Rejection | None = None
    limits: tuple[PoolLimit, ...] = ()
    doubt: str | None = None


def find(state: ClusterState, pool: Pool, pod: Candidate, pools: Sequence[Pool]) -> Finding:
    """Judge one of the `pools`."""
    outright = tuple(_outright_causes(pool, pod))
    choices = [it for each in tries(pod.constraints) if (it := Choice.unlimited(pool, each, pod))]
    found = _with_types(state, pod, choices, pools) if choices else _without_types(pool, pod)
    if not outright:
        return found
    rejection = found.rejection or Rejection((), (pool.name,), (), ())
    return Finding(replace(rejection, causes=tuple(dict.fromkeys((*rejection.causes, *outright)))))


def _outright_causes(pool: Pool, pod: Candidate) -> Iterator[Cause | PoolCause]:
    """Yield what rules the pool out before any instance type is looked at."""
    for term in pod.constraints.required_terms or ():
        yield from (LabelMismatch(it, False) for it in term.names if it.operator == "In")
    yield from map(PoolCannotServe, objections(pod.constraints, pool.types.catalogue.known))
    if pool.spec.closed:
        yield PoolCannotServe(pool.spec.closed)
    elif pool.spec.not_ready:
        yield PoolUnavailable(pool.spec.not_ready)


def _with_types(
    state: ClusterState, pod: Candidate, choices: list[Choice], pools: Sequence[Pool]
) -> Finding:
    """Judge a pool that has types for the pod, by its limits and by where it can put them."""
    pool = choices[0].pool
    within_limits = (it for each in choices if (it := each.within_limits()))
    if _first_usable(state, pod, within_limits, pools):
        return Finding()
    # A gap may hide a smaller type, or one in another zone.
    if (otherwise := _without_types(pool, pod)).doubt:
        return otherwise
    if choice := _first_usable(state, pod, reversed(choices), pools):
        return Finding(limits=_limits(pool, _smallest(choice)))
    domains = Domains(state, pod, choices[-1:], pools)
    if key := domains.guessed_key(choices[-1]):
        gap = Gap(f"which values of {key} its nodes can have", is_in_class=True)
        return Finding(doubt=gap.note(pool.spec))
    if domain := domains.unreachable_domain(choices[-1]):
        why = (
            f"Karpenter keeps the spread level with {domain} too, which only other pools have, "
            "unless the pod's node affinity leaves that out"
        )
        return Finding(Rejection((), (pool.name,), (PoolCannotServe(why),), ()))
    grown = domains.with_nodes_of(choices[-1])
    # The pool's other new nodes are among these, and may merely be full.
    nearest = min(
        (it for it in rejections(grown, pod) if pool.name in it.pools),
        key=lambda it: any(isinstance(cause, Insufficient) for cause in it.causes),
        default=None,
    )
    return Finding(nearest and replace(nearest, nodes=(), pools=(pool.name,)))


def _first_usable(
    state: ClusterState, pod: Candidate, choices: Iterator[Choice], pools: Sequence[Pool]
) -> Choice | None:
    usable = (it for it in choices if it.is_of_use_to(pod))
    return next((parts[0] for it in usable for parts in Domains(state, pod, [it], pools)), None)


def _without_types(pool: Pool, pod: Candidate) -> Finding:
    terms = [Mismatches(pool.types, it, pod) for it in without_preferences(pod.constraints)]
    if gap := next((it.gap for it in terms if it.gap and not it.causes), None):
        limits = _limits(pool, _least_node(pod))
        return Finding(limits=limits, doubt=None if limits else gap.note(pool.spec))
    nearest = min((it for it in terms if it.causes), key=lambda it: len(it.causes), default=None)
    if nearest is None:
        return Finding()
    causes, shortfalls = tuple(nearest.causes), tuple(nearest.shortfalls)
    return Finding(Rejection((), (pool.name,), causes, shortfalls, nearest.labels))


def _least_node(pod: Candidate) -> dict[str, float]:
    """Return the least capacity of a node of any type that holds the pod."""
    return {
        name: scheduler_units(name, least_capacity(name, from_scheduler_units(name, amount)))
        for name, amount in pod.footprint.requests.items()
    }


def _smallest(choice: Choice) -> dict[str, float]:
    """Return how much of each limited resource must be left for enough candidates to remain."""
    capacity = {name: choice.catalogue.capacity_of(name) for name in choice.pool.remaining}
    exceeded = np.sum([capacity[name] > it for name, it in choice.pool.remaining.items()], axis=0)
    rows = np.lexsort([*capacity.values(), exceeded, ~choice.candidates])
    taken = np.zeros_like(choice.candidates)
    for row in rows[: np.count_nonzero(choice.candidates)]:
        taken[row] = True
        if choice.among(taken):
            break
    return {name: float(amounts[taken].max()) for name, amounts in capacity.items()}


def _limits(pool: Pool, capacity: Mapping[str, float]) -> tuple[PoolLimit, ...]:
    """Return the limits that a node of this capacity would exceed."""
    wanted = {**capacity, NODES: 1}
    return tuple(
        PoolLimit(
            pool.name,
            PoolKind.KARPENTER,
            name,
            pool.spec.limits[name],
            from_scheduler_units(name, pool.used(name)),
            from_scheduler_units(name, wanted.get(name, 0)),
        )
        for name, left in pool.remaining.items()
        if wanted.get(name, 0) > left
    )
