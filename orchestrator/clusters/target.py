"""A place where attempts run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import orjson

from orchestrator.backends.base import Backend
from orchestrator.check.comparison import refusal_of_all
from orchestrator.clusters.health import Health
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import Forbidden, InvalidInput, Reason
from orchestrator.plan import Plan
from orchestrator.plan.simulation import node_pools, queue_limit_fault
from orchestrator.spec import Config
from orchestrator.spec.config import DEFAULT_CLUSTER
from simulator import Cluster, NodePool
from simulator.admission.member import DRAINED, UNREACHABLE

T = TypeVar("T")

Refusal = InvalidInput | Forbidden

_NOT_IN_PLANS = {"clusters", "nodePools", "instanceTypes", "placement", "historyServerUrl"}
_WAIT = "Wait a few seconds. If it is out of reach, this will then say why."
_UNHEARD = Reason(UNREACHABLE, "It has yet to answer Berth.", _WAIT)
_UNSEEN = Reason(UNREACHABLE, "Berth has yet to see all of its nodes and pods.", _WAIT)


@dataclass(frozen=True, eq=False)
class Target:
    """One cluster: the config as it is there, the backend that launches on it, and its view."""

    config: Config
    backend: Backend
    view: ClusterView
    health: Health = field(default_factory=Health)
    address: str | None = None  # Of its API server.

    @property
    def name(self) -> str:
        return self.config.cluster or DEFAULT_CLUSTER

    @cached_property
    def member_name(self) -> str:
        """Its name in the simulator, which is empty if the config has no `clusters`."""
        return self.config.cluster or ""

    @cached_property
    def pools(self) -> tuple[NodePool, ...]:
        return node_pools(self.config)

    @cached_property
    def placement(self) -> PlacementChecker:
        return PlacementChecker(self.config, self.view)

    @cached_property
    def planning_key(self) -> bytes:
        """Equal for targets that give every job the same plan, with the same sources."""
        content = {key: it for key, it in self.config.to_json().items() if key not in _NOT_IN_PLANS}
        has_defaults = any(it.defaults.model_fields_set for it in self.config.clusters.values())
        return orjson.dumps([content, has_defaults and self.name], option=orjson.OPT_SORT_KEYS)

    @property
    def outage(self) -> Reason | None:
        """Why the cluster cannot be asked or given a job now, if it cannot. Call `settle` first."""
        if error := self.health.outage or self.view.outage:
            return Reason(UNREACHABLE, error.message, error.remedy)
        if not self.health.is_known:
            return _UNHEARD
        return None if self.config.placement == "off" or self.view.is_settled else _UNSEEN

    def why_closed(self, drained: Collection[str] = ()) -> str | None:
        """Return DRAINED or UNREACHABLE if it takes no job now. Call `settle` first.

        With no `clusters` there is no other to go to, so an outage is waited out and closes none.
        """
        if self.name in drained:
            return DRAINED
        return UNREACHABLE if self.member_name and self.outage else None

    async def settle(self) -> None:
        """Wait for the first answers of a cluster that has just been opened, but only briefly."""
        if self.config.placement != "off":
            await self.view.settle()
        await self.health.settle()

    async def validate(self, plan: Plan) -> None:
        """Raise InvalidInput if the backend could never run the plan, or its queue never admit it.

        A job must pass this to be accepted, and again to be launched.
        """
        await self.backend.validate(plan)
        if fault := queue_limit_fault(self.config, plan):
            raise InvalidInput([fault], code="queue_limit")

    def defaults(self) -> Cluster:
        """Return the LimitRanges that admission counts with, in a cluster that a thread may use."""
        cluster = self.view.cluster if self.config.placement == "enforce" else None
        return Cluster(policies=cluster.policies.copy()) if cluster else Cluster()


async def settle_all(targets: Collection[Target]) -> None:
    """Do as `Target.settle` does, so that no target's wait adds to another's."""
    for target in targets:
        if target.config.placement != "off":
            target.view.start()
    for target in targets:
        await target.settle()


def plan_for_each(
    targets: Iterable[Target], plan: Callable[[Config], T]
) -> tuple[dict[Target, T], dict[str, Refusal]]:
    """Return what `plan` gives under each target's config, and by name the others' refusals."""
    by_key: dict[bytes, T | Refusal] = {}
    plans: dict[Target, T] = {}
    refusals: dict[str, Refusal] = {}
    for target in targets:
        if (key := target.planning_key) not in by_key:
            try:
                by_key[key] = plan(target.config)
            except (InvalidInput, Forbidden) as refusal:
                by_key[key] = refusal
        if isinstance(outcome := by_key[key], InvalidInput | Forbidden):
            refusals[target.name] = outcome
        else:
            plans[target] = outcome
    return plans, refusals


async def refusals_of(plans: Mapping[Target, Plan]) -> dict[str, Refusal]:
    """Return, by name, why each target that could never run its plan could not."""
    refusals: dict[str, Refusal] = {}
    by_key: dict[bytes, InvalidInput | None] = {}
    for target, plan in plans.items():
        if (key := target.planning_key) not in by_key:
            by_key[key] = None
            try:
                await target.validate(plan)
            except InvalidInput as refusal:
                by_key[key] = refusal
        if known := by_key[key]:
            refusals[target.name] = known
    return refusals


async def valid_plans(
    plans: Mapping[Target, Plan], refusals: Mapping[str, Refusal]
) -> tuple[dict[Target, Plan], dict[str, Refusal]]:
    """Drop the plans that their targets could never run, and add those refusals to the others.

    If no plan is left, raise one refusal that gives each cluster's reason.
    """
    refusals = {**refusals, **await refusals_of(plans)}
    if valid := {it: plan for it, plan in plans.items() if it.name not in refusals}:
        return valid, refusals
    raise refusal_of_all(refusals)
