"""The simulator's model of a cluster. This one is a snapshot; `live.LiveView` follows a real one.

A view belongs to the event loop. Threads get copies of the model, which later changes don't reach.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import orjson

from orchestrator.check import Report, check_job
from orchestrator.check.references import Reference
from orchestrator.clusters.check_pool import CheckPool
from orchestrator.errors import BerthError, Conflict, Reason
from orchestrator.listeners import Listeners
from orchestrator.plan import Plan
from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import Json, RoleName
from simulator import Cluster, NodePool
from simulator.admission import prepare
from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.gang.autoscaler import Autoscaler

NO_CLUSTER = Reason(
    "no_cluster",
    "This server sees no cluster: its backend is `local`, or it may not read nodes and pods.",
    "Serve with --cluster SNAPSHOT, or run `berth check --cluster SNAPSHOT` yourself.",
)
# What placement reads of a pod that has no node yet, and `scrub` leaves out.
_NODE_RULES = ("nodeSelector", "affinity", "topologySpreadConstraints", "runtimeClassName")


@dataclass(frozen=True)
class DryRunAnswers:
    """What an API server says of a plan, in the form that `check_job` takes."""

    admitted: Mapping[RoleName, Json | str]
    exists: Mapping[Reference, bool]

    @property
    def key(self) -> Hashable:
        """Equal for answers that differ only as any two do: in uids, times and a token's name."""
        pods = [
            it if isinstance(it, str) else [scrub(it), *map(it["spec"].get, _NODE_RULES)]
            for it in self.admitted.values()
        ]
        return orjson.dumps(pods), *self.exists.items()


class ClusterView:
    def __init__(
        self,
        cluster: Cluster | None = None,
        dry_run: Callable[[Plan], Awaitable[DryRunAnswers]] | None = None,
    ) -> None:
        """`dry_run` puts a plan's pods to the cluster's API server, if it has one."""
        self.cluster, self._dry_run = cluster, dry_run
        self.changes = Listeners()  # Told whenever room may have appeared.
        self.checks = CheckPool()  # A server gives all of its views the same one.
        self._catalogue: Catalogue | None = None

    def use_instance_types(self, catalogue: Catalogue | None) -> None:
        """Put a config's instance types in force, or with None go back to Berth's own table."""
        if self.cluster is not None and catalogue is not self._catalogue:
            self._catalogue = catalogue
            self.cluster.use_instance_types(catalogue)
            self.changes.notify()

    @property
    def version(self) -> object | None:
        """The same object for as long as the model is unchanged, or None if it is out of date."""
        return None if self.cluster is None or self.outage else self.cluster.version

    @property
    def outage(self) -> BerthError | None:
        """Why the model is out of date for now, if it is."""
        return None

    @property
    def is_settled(self) -> bool:
        """Whether `snapshot` would return without waiting."""
        return True

    def start(self) -> None:
        """Begin to follow the cluster, unless that has begun. Any question does so too."""

    async def settle(self) -> None:
        """Wait, briefly and only just after its start, until the view `is_settled`."""

    async def for_placement(self, pools: Sequence[NodePool]) -> Cluster | None:
        """Return a copy of the cluster, or None if no verdict can be based on it.

        With no nodes and no pools, something that Berth can't see must be making nodes.
        """
        cluster = await self.snapshot()
        is_known = cluster and (cluster.nodes or Autoscaler(cluster, pools).has_pools)
        return cluster if is_known else None

    async def snapshot(self) -> Cluster | None:
        """Return a copy, which a thread may use, or None if there is no cluster to be seen."""
        if self.cluster is None:
            return None
        prepare(self.cluster)
        return self.cluster.copy()

    async def check(self, config: Config, job: Job, plan: Plan) -> Report:
        """Say where the job's pods would land. `berth check`, the API and the page all ask here."""
        answers = await self._dry_run(plan) if self._dry_run else DryRunAnswers({}, {})
        if (cluster := await self.snapshot()) is None:
            raise self.outage or Conflict(**NO_CLUSTER.to_json())

        def report(cluster: Cluster) -> Report:
            return check_job(config, job, cluster, admitted=answers.admitted, exists=answers.exists)

        # A report may quote any of the job, so only callers who sent the very same one share it.
        key = self, id(config), job.model_dump_json(), answers.key
        return await self.checks.run(key, report, cluster, executors=plan.instances)
