"""The real cluster, read once or followed by watches."""

from __future__ import annotations

import asyncio
import functools
from typing import TypeVar

import orjson
import structlog

from orchestrator.check import scrub
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.plan import Plan, predict_pod
from orchestrator.snapshots.making import COLLECTIONS
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.model.node import Node

_ESSENTIAL = [each.kind for each in COLLECTIONS if each.is_essential]

T = TypeVar("T")

log = structlog.get_logger()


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
        self._uids: dict[tuple[str, str | None, str], str] = {}
        self._gists: dict[str, int] = {}  # By uid, of all but pods.
        self._new_nodes: dict[str, Node] = {}  # Adding a thousand costs as much as adding one.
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
        self._picture.add_nodes(self._new_nodes.values())
        self._new_nodes.clear()
        return None if self.outage else await super().snapshot()

    @property
    def version(self) -> object | None:
        is_stale = self._new_nodes or any(each.error for each in self._essential())
        return None if is_stale else super().version

    @property
    def outage(self) -> BerthError | None:
        errors = (each.error for each in self._essential())
        return next((error for error in errors if isinstance(error, Unavailable)), None)

    async def dry_run(self, plan: Plan) -> dict[RoleName, Json | str]:
        return await dry_run(self._kube, plan)

    def _essential(self) -> list[Reflector]:
        return [self._reflectors[kind] for kind in _ESSENTIAL if self._reflectors]

    def _start(self) -> None:
        for each in COLLECTIONS:
            kind, path, selectors = each.kind, each.path, each.selectors
            deleted = functools.partial(self._deleted, kind)
            reflector = Reflector(self._kube, path, self._changed, deleted, **selectors)
            reflector.on_health = lambda: self.on_change()
            self._reflectors[kind] = reflector
            self._tasks.append(asyncio.create_task(reflector.run()))

    def _changed(self, item: Json) -> None:
        # Heartbeats, and most of a pod's life, have no bearing on where another would land.
        kind, uid = item["kind"], item["metadata"]["uid"]
        key = _key(kind, item["metadata"])
        earlier, self._uids[key] = self._uids.get(key, uid), uid
        if earlier != uid:
            self._gists.pop(earlier, None)
        if (self._add_pod(item) if kind == "Pod" else self._add_other(item)) or earlier != uid:
            self.on_change()

    def _add_pod(self, item: Json) -> bool:
        metadata, spec = item["metadata"], item["spec"]
        labels = {_shared(key): _shared(it) for key, it in (metadata.get("labels") or {}).items()}
        namespace, node = _shared(metadata["namespace"]), _shared(spec.get("nodeName"))
        known = self._picture.state.pods.get((namespace, metadata["name"]))
        metadata = {**metadata, "namespace": namespace, "labels": labels}
        self._picture.add({**item, "metadata": metadata, "spec": {**spec, "nodeName": node}})
        pod = self._picture.state.pods.get((namespace, metadata["name"]))
        was_resized = known and pod and known.footprint.requests != pod.footprint.requests
        return known is None or (known.node, known.labels) != (node, labels) or bool(was_resized)

    def _add_other(self, item: Json) -> bool:
        uid, scrubbed = item["metadata"]["uid"], scrub(item)
        gist = hash(orjson.dumps(scrubbed))
        if is_news := self._gists.get(uid) != gist:
            if item["kind"] == "Node":
                self._new_nodes[item["metadata"]["name"]] = Node.parse(scrubbed)
            else:
                self._picture.add(scrubbed)
            self._gists[uid] = gist
        return is_news

    def _deleted(self, kind: str, item: Json) -> None:
        metadata = item["metadata"]
        key = _key(kind, metadata)
        if self._uids.get(key) == metadata["uid"]:  # Else a namesake has its place.
            self._gists.pop(self._uids.pop(key), None)
            if kind == "Node":
                self._new_nodes.pop(metadata["name"], None)
            self._picture.remove({"kind": kind, "metadata": metadata})
            self.on_change()


def _key(kind: str, metadata: Json) -> tuple[str, str | None, str]:
    return _shared(kind), _shared(metadata.get("namespace")), metadata["name"]


@functools.lru_cache(maxsize=8192)
def _shared(text: T) -> T:
    """One string for all the pods that say the same."""
    return text
