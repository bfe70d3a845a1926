"""A real API server with the operator's CRD, and no kubelet."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from benchmarks import load
from benchmarks.load import Json, Server
from orchestrator.backends.operator.application import collection
from orchestrator.plan.model import JOB_ID_LABEL
from tests.support import crds
from tests.support.control_plane import ControlPlane, control_plane
from tests.support.servers import eventually

AT_ONCE = 32
_POLL_SECONDS = 0.05


@contextlib.asynccontextmanager
async def api_server() -> AsyncIterator[ControlPlane]:
    async with control_plane() as plane:
        await crds.install(plane, crds.current())
        # The API server holds back creates for a CRD's first five seconds.
        probe = {"dryRun": "All"}
        await eventually(lambda: _is_prompt(plane, collection("default"), probe))
        yield plane


async def _is_prompt(plane: ControlPlane, path: str, query: dict[str, str]) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(1), plane.session.post(path, params=query, json={}):
            return True
    return False


@dataclass(frozen=True)
class Namespace:
    plane: ControlPlane
    name: str

    @classmethod
    async def create(cls, plane: ControlPlane) -> Namespace:
        name = f"bench-{secrets.token_hex(3)}"
        await plane.create({"kind": "Namespace", "metadata": {"name": name}})
        return cls(plane, name)

    def path(self, plural: str) -> str:
        if plural == "sparkapplications":
            return collection(self.name)
        return f"/api/v1/namespaces/{self.name}/{plural}"

    def berth(self, backend: str, **settings: object) -> AbstractAsyncContextManager[Server]:
        """No driver ever starts here, so nothing may wait for one to."""
        config: Json = {"backend": backend, "namespace": self.name, "placement": "off"}
        config |= {"maxStarting": 1_000_000, "startTimeout": "1d", **settings}
        return load.berth(config, "--kubeconfig", self.plane.kubeconfig)

    async def holds(self, count: int, plural: str) -> None:
        """Wait for so many. A watch would give the API server work that a baseline doesn't."""
        async with asyncio.timeout(load.PATIENCE_SECONDS):
            while (there := await self.count(plural)) < count:  # noqa: ASYNC110
                await asyncio.sleep(max(_POLL_SECONDS, min(0.5, (count - there) / 2000)))

    async def count(self, plural: str) -> int:
        page = await self.plane.request("GET", f"{self.path(plural)}?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    async def names_by_job(self, plural: str) -> list[tuple[str, str]]:
        only_metadata = {
            "Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        }
        async with self.plane.session.get(self.path(plural), headers=only_metadata) as response:
            listed = [item["metadata"] for item in (await response.json())["items"]]
        return [(each["labels"][JOB_ID_LABEL], each["name"]) for each in listed]

    async def set_state(self, application: str, state: str) -> None:
        """Report on an application, as the operator would."""
        status = {"applicationState": {"state": state}, "driverInfo": {}}
        path = f"{self.path('sparkapplications')}/{application}/status"
        await self.plane.request("PATCH", path, {"status": status})
