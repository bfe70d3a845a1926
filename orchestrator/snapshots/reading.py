"""Reads a snapshot of a cluster, in any of the forms that kubectl prints.

A file that is cut off is refused, because a part of a cluster would give wrong verdicts.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import yaml

from orchestrator.errors import Fault, InvalidInput
from orchestrator.snapshots import bulk_yaml
from orchestrator.snapshots.bare_values import quote_bare_values
from orchestrator.snapshots.coverage import snapshot_info
from orchestrator.snapshots.kinds import COLLECTIONS
from orchestrator.spec.fields import Json
from orchestrator.spec.read.aliases import TooManyAliases
from orchestrator.spec.read.documents import read_file
from simulator import Cluster, InvalidObject
from simulator.model.listing import INFO_KIND

MAX_SNAPSHOT_BYTES = 4 * 2**30

_FIX = (
    "Save a snapshot with `berth snapshot`, or with `kubectl get nodes,pods,namespaces,"
    "resourcequotas,limitranges,priorityclasses,pdb,daemonsets,pvc,pv,storageclasses,csinodes,"
    "csidrivers,csistoragecapacities,volumeattachments -A -o yaml`. Under Karpenter, add "
    "`nodepools,nodeclaims` and their class, such as `ec2nodeclasses`."
)
_KINDS = frozenset(each.kind for each in COLLECTIONS)
_OPTIONAL_KINDS = frozenset(each.kind for each in COLLECTIONS if not each.is_essential)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")


class _BadSnapshot(Exception):
    def __init__(self, problem: str, line: int | None = None) -> None:
        self.problem, self.line = problem, line


def load_cluster(path: Path | str) -> Cluster:
    """Read a snapshot file into a simulated cluster. Raise InvalidInput if it is not whole."""
    objects = read_snapshot(read_file(Path(path), MAX_SNAPSHOT_BYTES), str(path))
    try:
        return Cluster.from_objects(objects)
    except InvalidObject as error:
        raise _invalid_input(
            _BadSnapshot(f"{error}, so this is cut off or damaged."), str(path)
        ) from None


def read_snapshot(data: bytes, source: str) -> list[Json]:
    """Return the Kubernetes objects in a snapshot, or raise InvalidInput that names `source`.

    The data is one or more YAML or JSON documents, each of which is an object or a list of them.
    """
    try:
        objects = _read(data)
        _require_cluster(objects)
        objects = _with_one_info(objects)
    except _BadSnapshot as error:
        raise _invalid_input(error, source) from None
    except RecursionError:
        raise _invalid_input(_BadSnapshot("Its values are nested too deep."), source) from None
    return objects


def _invalid_input(error: _BadSnapshot, source: str) -> InvalidInput:
    fault = Fault((), error.problem, _FIX, source, error.line)
    return InvalidInput([fault], code="invalid_snapshot")


def _read(data: bytes) -> list[Json]:
    try:
        documents = [orjson.loads(data)]  # The usual form of a large file, read without a copy.
    except orjson.JSONDecodeError:
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            raise _BadSnapshot("This is not UTF-8 or UTF-16 text, or it is cut off.") from None
        if not _JSON_START.match(text) or "\n---" in text:
            return _read_yaml(text)
        documents = list(_json_documents(text))
    return [obj for document in documents for obj in _objects_in(document)]


def _json_documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    try:
        while (position := next(_SPACE.finditer(text, position)).end()) < len(text):
            document, position = decoder.raw_decode(text, position)
            yield document
    except json.JSONDecodeError as error:
        raise _BadSnapshot(f"This JSON is cut off or damaged: {error.msg}.", error.lineno) from None


def _read_yaml(text: str) -> list[Json]:
    try:
        documents = [each for each in bulk_yaml.load_all(text) if each is not None]
    except TooManyAliases as error:
        raise _BadSnapshot(error.problem, error.line) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise _BadSnapshot(f"This is cut off, or is not YAML: {error.problem}.", line) from None
    except yaml.YAMLError:
        raise _BadSnapshot("This holds control characters, so it is not YAML or JSON.") from None
    objects = [obj for document in documents for obj in _objects_in(document)]
    for obj in objects:
        quote_bare_values(obj)
    # YAML that is cut off still parses. kubectl prints a list's `kind` after its items, so a list
    # that ends with another key is whole. Otherwise only the last object can show a cut.
    if objects and not ("items" in documents[-1] and list(documents[-1])[-1] != "items"):
        _reject_if_cut_off(objects[-1])
    return objects


def _objects_in(document: Any, kind: str | None = None) -> Iterator[Json]:
    """Yield the objects in a document. `kind` is for items, as a NodeList's, that state none."""
    for item in document if isinstance(document, list) else [document]:
        if not isinstance(item, dict):
            raise _BadSnapshot("This is not Kubernetes objects in YAML or JSON, or it is cut off.")
        stated = item.get("kind") or kind
        if "items" in item:
            if not str(stated).endswith("List"):
                raise _BadSnapshot("This list has no `kind: List`, so it is cut off or damaged.")
            item_kind = str(stated).removesuffix("List")
            if not item["items"] and item_kind in _OPTIONAL_KINDS:
                yield snapshot_info([item_kind], {})
            yield from _objects_in(item["items"] or [], item_kind)
        elif stated == "Status":
            raise _BadSnapshot(f"This is an error from the API server: {item.get('message')}.")
        elif stated and isinstance(stated, str) and _has_name(item):
            item["kind"] = stated
            yield item
        else:
            raise _BadSnapshot(
                "This holds something without a `kind` and a `metadata.name`, "
                "so it is cut off or is not a snapshot."
            )


def _has_name(obj: Json) -> bool:
    metadata = obj.get("metadata")
    return isinstance(metadata, dict) and metadata.get("name") not in (None, "")


def _with_one_info(objects: list[Json]) -> list[Json]:
    """Merge what the file's parts say they cover: each empty list, and each SnapshotInfo."""
    infos = [obj for obj in objects if obj["kind"] == INFO_KIND]
    listed: list[str] = []
    unseen: Json = {}
    for info in infos:
        kinds, causes = info.get("listed") or [], info.get("unseen") or {}
        if not isinstance(kinds, list) or not isinstance(causes, dict):
            raise _BadSnapshot(f"This {INFO_KIND} is damaged: `listed` is a list, `unseen` a map.")
        listed += map(str, kinds)
        unseen |= causes
    if not infos:
        return objects
    others = (obj for obj in objects if obj["kind"] != INFO_KIND)
    return [snapshot_info(dict.fromkeys(listed), unseen), *others]


def _reject_if_cut_off(last: Json) -> None:
    """Raise if the file's last object lacks a field that kubectl prints near its end."""
    kind, metadata, status = last["kind"], last["metadata"], last.get("status")
    if kind == "Node" and (missing := {"cpu", "memory", "pods"} - _allocatable(last).keys()):
        lack = f"allocatable {min(missing)}"
    elif (
        kind == "Pod" and "uid" in metadata and not (isinstance(status, dict) and "phase" in status)
    ):
        lack = "phase"  # The API server gives one to every pod.
    else:
        return
    raise _BadSnapshot(f"This is cut off: {kind} {metadata.get('name')} has no {lack}.")


def _require_cluster(objects: list[Json]) -> None:
    """Raise unless the objects describe a cluster, even one that has no nodes now."""
    kinds = {obj["kind"] for obj in objects} - {INFO_KIND}
    if not kinds:
        raise _BadSnapshot("This snapshot is empty: it holds no nodes.")
    # Unknown kinds are ignored, so a damaged `Node` would otherwise vanish without a word.
    for kind in sorted(kinds - _KINDS):
        if not (kind.isascii() and kind.isalnum()) or kind.lower() in map(str.lower, _KINDS):
            raise _BadSnapshot(f"This is damaged: {kind!r} is not a kind of Kubernetes object.")
    if "Node" in kinds:
        if not any(obj["kind"] == "Node" and _allocatable(obj) for obj in objects):
            raise _BadSnapshot("No node here has `status.allocatable`, so this is not a snapshot.")
    # A cluster that has scaled to zero still has namespaces or pools, and no pod has a node.
    elif kinds.isdisjoint({"Namespace", "NodePool"}) or any(map(_is_bound_pod, objects)):
        raise _BadSnapshot(
            f"This is not a snapshot: it has no nodes, only {', '.join(sorted(kinds))}."
        )


def _is_bound_pod(obj: Json) -> bool:
    return obj["kind"] == "Pod" and isinstance(spec := obj.get("spec"), dict) and "nodeName" in spec


def _allocatable(node: Json) -> Json:
    status = node.get("status")
    amounts = (
        (status.get("allocatable") or status.get("capacity")) if isinstance(status, dict) else {}
    )
    return amounts if isinstance(amounts, dict) else {}
