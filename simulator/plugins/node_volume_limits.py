"""NodeVolumeLimits: a CSI driver attaches only so many volumes to a node."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simulator.model.claims import claims_of
from simulator.model.pod import Candidate, Pod
from simulator.model.pod_volumes import VOLUME_COUNT, ClaimMount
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
        limits, full = storage.attach_limits(driver), ~nodes.all_nodes()
        # Adding pods' volumes to attachments overstates the count, but clears most nodes at once.
        at_most = state.requested(VOLUME_COUNT) + len(wanted)
        for row in np.flatnonzero(at_most > _unattached_slots(state, driver)).tolist():
            attached = _attached(state, nodes.names[row], driver)
            new = len(wanted - attached.used)
            full[row] = new > 0 and attached.total + new > limits[nodes.names[row]]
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


def _unattached_slots(state: ClusterState, driver: str) -> Vector:
    """Return each node's limit, less its VolumeAttachments. With no limit, it is infinite."""

    def compute() -> Vector:
        limits, held = state.storage.attach_limits(driver), state.storage.attachments()
        slots = [limits.get(it, np.inf) - len(held.get(it, ())) for it in state.nodes.names]
        return np.array(slots, np.float64)

    return state.nodes.cached((_unattached_slots, state.storage.version, driver), compute)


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
