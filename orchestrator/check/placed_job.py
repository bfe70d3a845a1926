"""Plans a job and places it in the simulator, as it is or after an edit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from orchestrator.check.edits import Edit, apply_edits
from orchestrator.check.instance_types import with_instance_types
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.planner import Draft, draft_plan
from orchestrator.plan.simulation import gang_of, node_pools, queue_limit_fault
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import ROLES, Json, RoleName
from simulator import Cluster, NodePool, Placement, PoolLimit, Rejection, Verdict, place
from simulator.model.pod import Candidate

# By role: the pod that a dry run sent, and that pod as admission webhooks and defaults left it.
_Mutations = Mapping[RoleName, tuple[Json, Json]]


@dataclass(frozen=True)
class PlacedJob:
    """One job, planned under one config and placed on one cluster. It may have found no place."""

    config: Config
    job: Job
    cluster: Cluster
    draft: Draft
    pods: Mapping[RoleName, Json]
    placement: Placement
    queue_fault: Fault | None  # Why submission would refuse the job as too large for its queue.
    _mutations: _Mutations

    @classmethod
    def of(
        cls, config: Config, job: Job, cluster: Cluster, admitted: Mapping[RoleName, Json]
    ) -> PlacedJob:
        """Plan and place the job. `admitted` holds the pods that a dry run returned, if any."""
        draft = draft_plan(config, job)
        mutations = {role: (predict_pod(draft.plan, role), pod) for role, pod in admitted.items()}
        return _place(config, job, cluster, draft, mutations)

    @property
    def plan(self) -> Plan:
        return self.draft.plan

    @property
    def verdict(self) -> Verdict:
        """The placement's verdict, or `never` if the job's queue would refuse it."""
        return Verdict.NEVER if self.queue_fault else self.placement.verdict

    @property
    def pools(self) -> tuple[NodePool, ...]:
        """The pools that the config declares."""
        return node_pools(self.config)

    @property
    def executors_after_scale_up(self) -> int:
        """How many executors have a place, if only once pools have grown."""
        return max(self.placement.placed, self.placement.after_scale_up or 0)

    def candidate(self, role: RoleName) -> Candidate:
        """Return a role's pod as the simulator reads it."""
        return self.cluster.candidate(self.pods[role])

    def label_values(self, key: str, group: Rejection) -> set[str | None]:
        """Return a label's values on a group's nodes and new nodes. None is for a node without."""
        on_nodes = {self.cluster.node(name).labels.get(key) for name in group.nodes}
        return on_nodes.union(group.pool_labels.get(key, ()))

    def after(
        self, edits: Sequence[Edit], raised: Iterable[tuple[PoolLimit, int]] = ()
    ) -> PlacedJob | None:
        """Plan and place the job again with these edits. Return None if they make it invalid.

        `raised` gives new amounts for limits of the cluster's own pools.
        """
        config, cluster = self.config, self.cluster
        try:
            job = Job.model_validate(apply_edits(edits, "job", self.job.to_json()))
            if any(edit.file == "config" for edit in edits):
                config = Config.model_validate(apply_edits(edits, "config", config.to_json()))
                config = config.for_job(job)
            draft = draft_plan(config, job)
        except (InvalidInput, ValidationError):
            return None
        for limit, millis in raised:
            cluster = cluster.with_pool_limit(limit, millis)
        return _place(config, job, cluster, draft, self._mutations)


def _place(
    config: Config, job: Job, cluster: Cluster, draft: Draft, mutations: _Mutations
) -> PlacedJob:
    plan = draft.plan
    pods = {role: predict_pod(plan, role) for role in ROLES}
    for role, (sent, mutated) in mutations.items():
        pods[role] = _repeat_mutation(pods[role], sent, mutated)
    placement = place(cluster, gang_of(plan, pods), node_pools(config))
    queue_fault = queue_limit_fault(config, plan)
    return PlacedJob(config, job, cluster, draft, pods, placement, queue_fault, mutations)


def place_plan(
    config: Config, plan: Plan, cluster: Cluster, pods: Mapping[RoleName, Json] | None = None
) -> Placement:
    """Place a plan's pods, and return only the verdict and the nodes.

    This costs far less than `check_job`, which also searches for remedies and looks at the limits
    of the job's queue. `pods` replace the predicted ones, as after a dry run. Of several
    `clusters`, the first gives the pools.
    """
    config = config.for_cluster(config.cluster_names[0])
    return place(with_instance_types(config, cluster), gang_of(plan, pods), node_pools(config))


def _repeat_mutation(ours: Any, sent: Any, mutated: Any) -> Any:
    """Change `ours` as admission changed `sent` into `mutated`. In a conflict, `ours` wins.

    This three-way merge lets an edited job keep a webhook's changes without another dry run.
    """
    if ours == sent:
        return mutated
    if isinstance(ours, dict) and isinstance(mutated, dict):
        before = sent or {}
        merged = {
            key: _repeat_mutation(ours.get(key), before.get(key), mutated.get(key))
            for key in mutated | ours
        }
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(ours, list) and isinstance(mutated, list):
        lists = (ours, sent or [], mutated)
        if all(isinstance(item, dict) and "name" in item for items in lists for item in items):
            by_name = ({item["name"]: item for item in items} for items in lists)
            return list(_repeat_mutation(*by_name).values())
        return ours + [item for item in mutated if item not in ours + (sent or [])]
    return ours
