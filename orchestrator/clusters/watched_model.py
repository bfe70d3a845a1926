"""Applies the events of watches to the simulator's model. It belongs to the event loop."""

from __future__ import annotations

import orjson

from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec.fields import Json
from simulator import Cluster, InvalidObject
from simulator.model.node import Node

_Key = tuple[str, str | None, str]  # The kind, the namespace and the name.


class WatchedModel:
    """`add` and `remove` return whether the event could change where a pod lands.

    Heartbeats, and most of a pod's life, could not.
    """

    def __init__(self) -> None:
        self.cluster = Cluster()
        self.unreadable: dict[_Key, str] = {}  # What is wrong with each object that was left out.
        self._uids: dict[_Key, str] = {}
        self._hashes: dict[_Key, int] = {}  # Of all but pods.
        self._new_nodes: dict[str, Node] = {}  # Adding a thousand costs as much as adding one.

    @property
    def has_new_nodes(self) -> bool:
        return bool(self._new_nodes)

    def add_new_nodes(self) -> None:
        self.cluster.add_nodes(self._new_nodes.values())
        self._new_nodes.clear()

    def add(self, item: Json) -> bool:
        key, uid = _key(item), item["metadata"]["uid"]
        earlier, self._uids[key] = self._uids.get(key, uid), uid
        has_changed = self._add_pod(item) if item["kind"] == "Pod" else self._add_other(key, item)
        return has_changed or earlier != uid

    def remove(self, item: Json) -> bool:
        key = _key(item)
        if self._uids.get(key) != item["metadata"]["uid"]:  # A new object has taken its name.
            return False
        del self._uids[key]
        self._hashes.pop(key, None)
        self.unreadable.pop(key, None)
        if item["kind"] == "Node":
            self.add_new_nodes()  # The model remembers a group's shape only from a node it has.
        version = self.cluster.version
        self.cluster.remove(item)
        return self.cluster.version is not version

    def _add_pod(self, item: Json) -> bool:
        key = item["metadata"]["namespace"], item["metadata"]["name"]
        known = self.cluster.state.pods.get(key)
        self.cluster.add(item)
        pod = self.cluster.state.pods.get(key)
        node, labels = item["spec"].get("nodeName"), item["metadata"].get("labels") or {}
        was_resized = known and pod and known.footprint.requests != pod.footprint.requests
        return known is None or (known.node, known.labels) != (node, labels) or bool(was_resized)

    def _add_other(self, key: _Key, item: Json) -> bool:
        scrubbed, version = scrub(item), self.cluster.version
        content_hash = hash(orjson.dumps(scrubbed))
        if self._hashes.get(key) == content_hash:
            return False
        self._hashes[key] = content_hash
        if item["kind"] == "Node":
            self._new_nodes[item["metadata"]["name"]] = Node.parse(scrubbed)
            return True
        self.unreadable.pop(key, None)
        try:
            self.cluster.add(scrubbed)
        except InvalidObject as error:
            self.cluster.remove(scrubbed)
            self.unreadable[key] = str(error)
        return self.cluster.version is not version


def _key(item: Json) -> _Key:
    return item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]
