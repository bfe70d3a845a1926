"""The calls of `Client` that concern clusters."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from orchestrator.client.base import BaseClient, path_of
from orchestrator.client.reconnect import ReconnectPolicy
from orchestrator.errors import BerthError, Conflict, InvalidInput
from orchestrator.status import ClusterStatus
from orchestrator.timing import backoff


class ClusterCalls(BaseClient):
    async def clusters(self) -> list[ClusterStatus]:
        """Return every cluster, with its state, its live jobs and its use."""
        answer = await self._request_json("GET", "/v1/clusters")
        return [ClusterStatus.model_validate(item) for item in answer["items"]]

    async def nodes(self, *, cluster: str | None = None) -> dict[str, Any]:
        """Return the nodes and pools of a cluster, by default the first, as `/v1/nodes` does."""
        query = {} if cluster is None else {"cluster": cluster}
        answer = await self._request_json("GET", "/v1/nodes", params=query)
        if query and "cluster" not in answer:
            message = f"The server at {self.server} is too old to have several clusters."
            raise BerthError(message, remedy="Upgrade it.", code="old_server")
        return answer

    async def drain(
        self,
        name: str,
        *,
        wait: bool = False,
        timeout: float | None = None,  # noqa: ASYNC109
    ) -> ClusterStatus:
        """Send no more jobs to a cluster. With `wait`, return once it has no live job.

        The wait raises Conflict if the cluster is resumed meanwhile. After `timeout` seconds it
        raises TimeoutError, and the cluster goes on draining.
        """
        if timeout is not None and not wait:
            raise InvalidInput.of("`timeout` limits only a wait.", "Add `wait=True`.")
        cluster = await self._steer_cluster(name, "drain")
        async with asyncio.timeout(timeout):
            return await wait_until_drained(self, cluster) if wait else cluster

    async def resume_cluster(self, name: str) -> ClusterStatus:
        """Let a cluster that was drained, or declared lost, take jobs again."""
        return await self._steer_cluster(name, "resume")

    async def declare_lost(self, name: str) -> ClusterStatus:
        """Give up on a cluster that does not answer, and queue its live jobs again.

        They may still be running there, and so run twice. It takes no job until it is resumed.
        """
        return await self._steer_cluster(name, "declare-lost")

    async def _steer_cluster(self, name: str, verb: str) -> ClusterStatus:
        answer = await self._request_json("POST", f"{path_of('clusters', name)}/{verb}")
        return ClusterStatus.model_validate(answer)


async def wait_until_drained(
    client: ClusterCalls,
    cluster: ClusterStatus,
    on_wait: Callable[[ClusterStatus], object] = lambda _: None,
) -> ClusterStatus:
    """Poll a draining cluster until it has no live job. `on_wait` gets each status before that.

    A resume has no event to wait for. An outage of the server is waited out, as in a stream.
    """
    reconnect, delays = ReconnectPolicy(), backoff(first=0.1, longest=2)
    reconnect.mark_connected()
    while cluster.running:
        on_wait(cluster)
        await asyncio.sleep(next(delays))
        async with reconnect:
            cluster = _still_closed(cluster.name, await client.clusters())
            reconnect.mark_connected()
    return cluster


def _still_closed(name: str, clusters: list[ClusterStatus]) -> ClusterStatus:
    """Return the cluster of this name, or raise Conflict if its drain has been cut short."""
    cluster = next((each for each in clusters if each.name == name), None)
    if cluster is None:
        message = f"The cluster {name} left the server's config before it was seen to be empty."
        raise Conflict(message, remedy="`berth list` shows what became of its jobs.")
    if not cluster.drained:
        user = next((it.user for it in reversed(cluster.actions) if it.type == "resume"), None)
        message = f"The cluster {name} was resumed{f' by {user}' if user else ''}, and takes jobs."
        raise Conflict(message, remedy="Drain it again, if it still has to be emptied.")
    return cluster
