"""NodeVolumeLimits: a CSI driver attaches only so many volumes to a node."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simulator.model.claims import claims_of
from simulator.model.pod import Candidate, Pod
from simulator.model.pod_volumes import ClaimMount
from simulator.model.state import ClusterState
from simulator.model.storage import ATTACHMENT, CLAIM, CSI_NODE, Storage
from simulator.model.storage_objects import VolumeId
from simulator.model.types import Vector
from simulator.plugins.base import Exclusions
from simulator.volume_causes import TooManyVolumes


class _Attached(NamedTuple):
    """What one driver has attached to one node."""

    pods: tuple[Pod, ...]  # The node's pods, when it was worked out.
    used: frozenset[str]  # The handles of their volumes.
    total: int  # With those that only a VolumeAttachment holds.


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return any(state.storage.attach_limits(driver) for driver in _wanted(state, pod))


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    storage, nodes = state.storage, state.nodes
    for driver, wanted in _wanted(state, pod).items():
        free = _free_slots(state, driver)
        full = free < len(wanted)
        if pod.volumes and (pod.volumes.keys or pod.volumes.attached):
            # A volume that a pod on the node already has takes no further slot.
            for row in np.flatnonzero(full).tolist():
                new = len(wanted - _attached(state, nodes.names[row], driver).used)
                full[row] = new > max(free[row], 0)
        claims = (
            claim
            for claim in claims_of(state, pod)
            if (it := _volume_id(storage, pod.namespace, "", claim.mount)) and it.driver == driver
        )
        yield TooManyVolumes(driver, tuple(claims)), full


def _wanted(state: ClusterState, pod: Candidate) -> dict[str, set[str]]:
    """Return the handles of the pod's volumes, by driver."""
    wanted = defaultdict(set)
    if state.listing.unseen.keys().isdisjoint((CLAIM, CSI_NODE)):
        for driver, handle in _volume_ids(state.storage, pod, ""):
            wanted[driver].add(handle)
    return wanted


def _free_slots(state: ClusterState, driver: str) -> Vector:
    """Return how many more volumes each node can attach. With no limit, it is infinite."""
    limits, names = state.storage.attach_limits(driver), state.nodes.names
    key = driver, state.storage.version, ATTACHMENT in state.listing.unseen
    known, seen = state.rankings.get(key, (None, 0))
    free = np.full(len(names), np.inf) if known is None else known.copy()  # Copies share it.
    for row in range(len(names)) if known is None else set(state.changed_rows[seen:]):
        if (limit := limits.get(names[row])) is not None:
            free[row] = limit - _attached(state, names[row], driver).total
    state.rankings[key] = free, len(state.changed_rows)
    return free


def _attached(state: ClusterState, node: str, driver: str) -> _Attached:
    storage, pods = state.storage, state.pods_on(node)
    attachments = {} if ATTACHMENT in state.listing.unseen else storage.attachments()
    known: dict[str, _Attached] = storage.derived((_Attached, driver, bool(attachments)), dict)
    if (attached := known.get(node)) is None or attached.pods is not pods:
        ids = (it for pod in pods for it in _volume_ids(storage, pod, pod.name))
        used = frozenset(it.handle for it in ids if it.driver == driver)
        held = {it.handle for it in attachments.get(node, ()) if it.driver == driver}
        attached = known[node] = _Attached(pods, used, len(used | held))
    return attached


def _volume_ids(storage: Storage, pod: Pod | Candidate, pod_name: str) -> Iterator[VolumeId]:
    if pod.volumes:
        yield from pod.volumes.attached
        for mount in pod.volumes.claims:
            if volume_id := _volume_id(storage, pod.namespace, pod_name, mount):
                yield volume_id


def _volume_id(storage: Storage, namespace: str, pod: str, mount: ClaimMount) -> VolumeId | None:
    """Return the claim's volume. One that is still to be made gets a handle of its own."""
    if claim := None if mount.is_per_pod else storage.claim(namespace, mount.claim):
        if volume := storage.volume(claim.volume_name):
            return volume.id
        storage_class = storage.storage_class(claim.spec.class_name)
    elif mount.planned and (spec := mount.planned.spec):
        is_default = spec.class_name is None
        storage_class = (
            storage.default_class if is_default else storage.storage_class(spec.class_name)
        )
    else:
        return None
    if not (storage_class and storage_class.driver):
        return None
    name = f"{mount.volume} of {pod}" if mount.is_per_pod else mount.claim
    return VolumeId(storage_class.driver, f"claim {namespace}/{name}")
