"""A view that follows the real cluster by watches.

The watches start when the view is first asked, so `placement: off` costs nothing. They change the
model on the event loop, and no copy is given out until each has had its first answer.
"""

from __future__ import annotations

import asyncio
import functools

import orjson
import structlog

from orchestrator.clusters.dry_run import dry_run
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.snapshots.making import COLLECTIONS
from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec.fields import Json
from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.model.node import Node

_ESSENTIAL = [each.kind for each in COLLECTIONS if each.is_essential]


log = structlog.get_logger()


class LiveView(ClusterView):
    def __init__(self, kube: Kube) -> None:
        self._model = Cluster()
        super().__init__(self._model, functools.partial(dry_run, kube))
        self._kube = kube
        self._reflectors: dict[str, Reflector] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._uids: dict[tuple[str, str | None, str], str] = {}
        self._hashes: dict[str, int] = {}  # By uid, of all but pods.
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
        self._model.add_nodes(self._new_nodes.values())
        self._new_nodes.clear()
        return None if self.outage else await super().snapshot()

    @property
    def version(self) -> object | None:
        is_listed = self._reflectors and all(
            it.settled.is_set() for it in self._reflectors.values()
        )
        is_stale = not is_listed or self._new_nodes or any(each.error for each in self._essential())
        return None if is_stale else super().version

    @property
    def outage(self) -> BerthError | None:
        errors = (each.error for each in self._essential())
        return next((error for error in errors if isinstance(error, Unavailable)), None)

    def _essential(self) -> list[Reflector]:
        return [self._reflectors[kind] for kind in _ESSENTIAL if self._reflectors]

    def _start(self) -> None:
        for each in COLLECTIONS:
            deleted = functools.partial(self._deleted, each.kind)
            reflector = Reflector(self._kube, each.path, self._changed, deleted, **each.selectors)
            reflector.on_health_change = self.changes.notify
            self._reflectors[each.kind] = reflector
            self._tasks.append(asyncio.create_task(reflector.run()))

    def _changed(self, item: Json) -> None:
        # Heartbeats, and most of a pod's life, have no bearing on where another would land.
        kind, uid = item["kind"], item["metadata"]["uid"]
        key = _key(kind, item["metadata"])
        earlier, self._uids[key] = self._uids.get(key, uid), uid
        if earlier != uid:
            self._hashes.pop(earlier, None)
        if (self._add_pod(item) if kind == "Pod" else self._add_other(item)) or earlier != uid:
            self.changes.notify()

    def _add_pod(self, item: Json) -> bool:
        """Add or update a pod, and return whether that could change where another lands."""
        key = item["metadata"]["namespace"], item["metadata"]["name"]
        known = self._model.state.pods.get(key)
        self._model.add(item)
        pod = self._model.state.pods.get(key)
        node, labels = item["spec"].get("nodeName"), item["metadata"].get("labels") or {}
        was_resized = known and pod and known.footprint.requests != pod.footprint.requests
        return known is None or (known.node, known.labels) != (node, labels) or bool(was_resized)

    def _add_other(self, item: Json) -> bool:
        """Add or update an object, and return whether what placement reads of it has changed."""
        uid, scrubbed = item["metadata"]["uid"], scrub(item)
        content_hash = hash(orjson.dumps(scrubbed))
        if has_changed := self._hashes.get(uid) != content_hash:
            if item["kind"] == "Node":
                self._new_nodes[item["metadata"]["name"]] = Node.parse(scrubbed)
            else:
                self._model.add(scrubbed)
            self._hashes[uid] = content_hash
        return has_changed

    def _deleted(self, kind: str, item: Json) -> None:
        metadata = item["metadata"]
        key = _key(kind, metadata)
        if self._uids.get(key) == metadata["uid"]:  # Or else a new object has taken its name.
            self._hashes.pop(self._uids.pop(key), None)
            if kind == "Node":
                self._new_nodes.pop(metadata["name"], None)
            self._model.remove({"kind": kind, "metadata": metadata})
            self.changes.notify()


def _key(kind: str, metadata: Json) -> tuple[str, str | None, str]:
    return kind, metadata.get("namespace"), metadata["name"]
