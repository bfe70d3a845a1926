"""The real cluster, read once or followed by watches."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import AsyncIterator

import orjson
import structlog

from orchestrator.check import scrub
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.placement.view import ClusterView
from orchestrator.plan import Plan, predict_pod
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.timing import cancel_all
from simulator import Cluster

_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
_SOURCES: dict[str, tuple[str, dict[str, str]]] = {
    "Node": ("/api/v1/nodes", {}),
    "Pod": ("/api/v1/pods", _UNFINISHED),
    "Namespace": ("/api/v1/namespaces", {}),
    "ResourceQuota": ("/api/v1/resourcequotas", {}),
    "LimitRange": ("/api/v1/limitranges", {}),
    "PriorityClass": ("/apis/scheduling.k8s.io/v1/priorityclasses", {}),
}
_ESSENTIAL = ("Node", "Pod")

log = structlog.get_logger()


async def read_objects(kube: Kube, skipped: list[str]) -> AsyncIterator[Json]:
    """Yield scrubbed objects. The lesser kinds that Berth may not list are added to `skipped`."""
    for kind, (path, selectors) in _SOURCES.items():
        try:
            async for page in kube.pages(path, **selectors):
                for item in page["items"]:
                    yield scrub({**item, "apiVersion": page["apiVersion"], "kind": kind})
        except KubeError as error:
            if kind in _ESSENTIAL or error.http_status != 403:
                remedy = (
                    f"Get the right to list {kind.lower()}s, or check against a --cluster file."
                )
                raise BerthError(error.message, remedy=remedy, code="rbac_denied") from None
            skipped.append(kind)


async def dry_run(kube: Kube, plan: Plan) -> dict[RoleName, Json | str]:
    async def answer(role: RoleName) -> Json | str:
        path = f"/api/v1/namespaces/{plan.namespace}/pods"
        pod = predict_pod(plan, role)
        for container in (pod["spec"]["containers"][-1], *pod["spec"].get("initContainers", ())):
            container.setdefault("image", "spark")  # Placement can be checked before there is one.
        try:
            return await kube.call("POST", path, pod, dryRun="All")
        except KubeError as error:
            return error.message
        except Unavailable as error:
            if "webhook" not in error.message:
                raise
            return error.message

    return {role: await answer(role) for role in ROLES}


class LiveView(ClusterView):
    """Its watches start when it is first asked, so `placement: off` costs nothing."""

    def __init__(self, kube: Kube) -> None:
        self._picture = Cluster()
        super().__init__(self._picture)
        self._kube = kube
        self._reflectors: dict[str, Reflector] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._seen: dict[tuple[str, str | None, str], tuple[str, int]] = {}
        self._has_warned = False

    async def aclose(self) -> None:
        await cancel_all(*self._tasks)

    async def snapshot(self) -> Cluster | None:
        if not self._reflectors:
            self._start()
        for reflector in self._reflectors.values():
            await reflector.settled.wait()
        for kind in _ESSENTIAL:
            if isinstance(denial := self._reflectors[kind].error, KubeError):
                if not self._has_warned:
                    self._has_warned = True
                    text = f"Berth may not read {kind.lower()}s, so it runs with `placement: warn`"
                    log.warning(text, cause=denial.message)
                return None
        return None if self.outage else await super().snapshot()

    @property
    def outage(self) -> BerthError | None:
        errors = (self._reflectors[kind].error for kind in _ESSENTIAL if self._reflectors)
        return next((error for error in errors if isinstance(error, Unavailable)), None)

    async def dry_run(self, plan: Plan) -> dict[RoleName, Json | str]:
        return await dry_run(self._kube, plan)

    def _start(self) -> None:
        for kind, (path, selectors) in _SOURCES.items():
            deleted = functools.partial(self._deleted, kind)
            reflector = Reflector(self._kube, path, self._changed, deleted, **selectors)
            reflector.on_health = lambda: self.on_change()
            self._reflectors[kind] = reflector
            self._tasks.append(asyncio.create_task(reflector.run()))

    def _changed(self, item: Json) -> None:
        kind, metadata, scrubbed = item["kind"], item["metadata"], scrub(item)
        key = kind, metadata.get("namespace"), metadata["name"]
        # Heartbeats, and most of a pod's life, have no bearing on where another would land.
        gist = (item["spec"].get("nodeName"), metadata.get("labels")) if kind == "Pod" else scrubbed
        state = metadata["uid"], hash(orjson.dumps(gist))
        is_news, self._seen[key] = self._seen.get(key) != state, state
        self._picture.add(scrubbed)
        if is_news:
            self.on_change()

    def _deleted(self, kind: str, item: Json) -> None:
        metadata = item["metadata"]
        key = kind, metadata.get("namespace"), metadata["name"]
        if self._seen.get(key, (None,))[0] == metadata["uid"]:  # Else a namesake has its place.
            del self._seen[key]
            self._picture.remove({"kind": kind, "metadata": metadata})
            self.on_change()
