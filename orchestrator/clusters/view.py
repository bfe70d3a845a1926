"""A picture of the cluster. This one is as it was given; `live.LiveView` follows a real one."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.errors import BerthError
from orchestrator.plan import Plan
from orchestrator.spec.fields import Json, RoleName
from simulator import Cluster
from simulator.admission import prepare


class ClusterView:
    def __init__(self, cluster: Cluster | None = None) -> None:
        self.cluster = cluster
        self.on_change: Callable[[], None] = lambda: None  # Room may have appeared.

    async def snapshot(self) -> Cluster | None:
        """Return a copy, which a thread may use, or None if there is no cluster to be seen."""
        if self.cluster is None:
            return None
        prepare(self.cluster)
        return self.cluster.copy()

    @property
    def version(self) -> object | None:
        """The very same object for as long as the picture is unchanged and up to date."""
        return None if self.cluster is None or self.outage else self.cluster.version

    @property
    def outage(self) -> BerthError | None:
        """Why the picture is out of date for now, if it is."""
        return None

    async def dry_run(self, plan: Plan) -> dict[RoleName, Json | str]:
        """Return what the API server would make of each pod, or its refusal."""
        return {}
