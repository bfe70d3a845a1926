"""One job, planned under one config and placed on one cluster."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from orchestrator.check.changes import Change, apply
from orchestrator.errors import InvalidInput
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.planner import Draft, draft_plan
from orchestrator.plan.simulation import gang_of, node_pools
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import ROLES, Json, RoleName
from simulator import Cluster, Placement, Verdict, place

# By role: the pod that was sent to the API server, and the pod that it made of it.
_Mutations = Mapping[RoleName, tuple[Json, Json]]


@dataclass(frozen=True)
class Trial:
    config: Config
    job: Job
    cluster: Cluster
    draft: Draft
    pods: Mapping[RoleName, Json]
    placement: Placement
    _mutations: _Mutations

    @classmethod
    def run(
        cls, config: Config, job: Job, cluster: Cluster, admitted: Mapping[RoleName, Json]
    ) -> Trial:
        draft = draft_plan(config, job)
        mutations = {role: (predict_pod(draft.plan, role), pod) for role, pod in admitted.items()}
        return _place(config, job, cluster, draft, mutations)

    @property
    def plan(self) -> Plan:
        return self.draft.plan

    @property
    def verdict(self) -> Verdict:
        return self.placement.verdict

    def after(self, changes: Iterable[Change]) -> Trial | None:
        """The trial of a changed job and config, or None if the changes make them invalid."""
        documents = apply(changes, {"job": self.job.to_json(), "config": self.config.to_json()})
        try:
            job = Job.model_validate(documents["job"])
            config = Config.model_validate(documents["config"])
            draft = draft_plan(config, job)
        except (InvalidInput, ValidationError):
            return None
        return _place(config, job, self.cluster, draft, self._mutations)


def _place(
    config: Config, job: Job, cluster: Cluster, draft: Draft, mutations: _Mutations
) -> Trial:
    plan = draft.plan
    pods = {role: predict_pod(plan, role) for role in ROLES}
    for role, (sent, mutated) in mutations.items():
        pods[role] = _mutate_alike(pods[role], sent, mutated)
    return Trial(
        config, job, cluster, draft, pods, place_plan(config, plan, cluster, pods), mutations
    )


def place_plan(
    config: Config, plan: Plan, cluster: Cluster, pods: Mapping[RoleName, Json] | None = None
) -> Placement:
    """The verdict and the nodes alone, which cost far less than a report with remedies."""
    return place(cluster, gang_of(plan, pods), node_pools(config))


def _mutate_alike(ours: Any, sent: Any, mutated: Any) -> Any:
    """A three-way merge: do to `ours` what admission did to `sent`. In a conflict, ours wins."""
    if ours == sent:
        return mutated
    if isinstance(ours, dict) and isinstance(mutated, dict):
        before = sent or {}
        merged = {
            key: _mutate_alike(ours.get(key), before.get(key), mutated.get(key))
            for key in mutated | ours
        }
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(ours, list) and isinstance(mutated, list):
        lists = (ours, sent or [], mutated)
        if all(isinstance(item, dict) and "name" in item for items in lists for item in items):
            by_name = ({item["name"]: item for item in items} for items in lists)
            return list(_mutate_alike(*by_name).values())
        return ours + [item for item in mutated if item not in ours + (sent or [])]
    return ours
