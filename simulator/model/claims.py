"""Looks up a pod's claims: which are bound, which are still to bind, and which are of no use."""

from enum import Enum
from typing import NamedTuple

from simulator.model.pod import Candidate
from simulator.model.pod_volumes import ClaimMount, PodVolumes
from simulator.model.state import ClusterState
from simulator.model.storage import CLAIM, CLASS, VOLUME
from simulator.model.storage_objects import Claim, ClaimSpec, StorageClass, Volume


class Problem(Enum):
    """Why a claim keeps its pod off every node."""

    MISSING = "missing"
    NOT_CREATED_YET = "not created yet"  # That of an ephemeral volume.
    LOST = "lost"
    DELETING = "deleting"
    UNBOUND = "unbound"
    VOLUME_MISSING = "volume missing"
    # kube-scheduler can't tell these two from the others. They arise only for a planned pod.
    NEVER_CREATED = "never created"
    NO_CLASS = "no class"


class PodClaim(NamedTuple):
    """One claim of a pod, with what the cluster shows of it."""

    mount: ClaimMount
    spec: ClaimSpec | None = None  # With the default class filled in.
    claim: Claim | None = None
    volume: Volume | None = None  # If it is bound.
    storage_class: StorageClass | None = None
    is_to_bind: bool = False  # Whether it gets a volume that suits the pod's node.
    problem: Problem | None = None
    unseen: str | None = None  # A kind that the cluster's model lacks, and that would tell more.

    @property
    def name(self) -> str:
        return self.mount.claim

    @property
    def access_modes(self) -> frozenset[str]:
        return self.spec.access_modes if self.spec else frozenset()


def claims_of(state: ClusterState, pod: Candidate) -> tuple[PodClaim, ...]:
    """Return the pod's claims, in the order of its volumes."""
    if (volumes := pod.volumes) is None:
        return ()
    return state.cached(volumes, lambda: tuple(map(_Lookup(state, volumes).of, volumes.claims)))


def is_known(state: ClusterState, volumes: PodVolumes, kind: str) -> bool:
    """Whether an object of this kind that is absent does not exist.

    `evaluate` answers as kube-scheduler would for the objects that it is given, provided that they
    include any storage at all. For a job's verdict, the kind itself must have been listed.
    """
    storage, listing = state.storage, state.listing
    if kind in listing.unseen or any(kind == unreadable for unreadable, _ in storage.unreadable):
        return False
    return listing.covers(kind) or (bool(storage) and not volumes.is_planned)


def free_volumes(state: ClusterState, spec: ClaimSpec) -> list[Volume]:
    """Return the volumes of the claim's class that no claim has, smallest first."""
    supply = state.storage.supply(spec.class_name or "")
    if not state.storage.is_at_rest:
        return supply.available
    return sorted([*supply.available, *supply.returning], key=lambda it: it.size)


def reserved_volume(state: ClusterState, namespace: str, claim: PodClaim) -> Volume | None:
    """Return the volume that is set aside for an unbound claim, and so is its only choice."""
    if claim.spec is None or claim.mount.is_per_pod:
        return None
    uid = claim.claim and claim.claim.uid
    reserved = state.storage.supply(claim.spec.class_name or "").reserved
    for volume in reserved.get((namespace, claim.name), ()):
        is_for_an_earlier_claim = volume.claim_uid and uid and volume.claim_uid != uid
        if volume.can_hold(claim.spec) and not is_for_an_earlier_claim:
            return volume
    return None


class _Lookup:
    def __init__(self, state: ClusterState, volumes: PodVolumes) -> None:
        self._state, self._storage, self._volumes = state, state.storage, volumes

    def of(self, mount: ClaimMount) -> PodClaim:
        planned = mount.planned
        if planned and planned.spec is None:
            return self._not_created(mount, planned.made_beforehand_as)
        if claim := None if mount.is_per_pod else self._claim(mount.claim):
            return self._existing(PodClaim(mount, claim.spec, claim), claim)
        if planned and planned.spec:
            return self._once_bound(PodClaim(mount), planned.spec)
        problem = Problem.NOT_CREATED_YET if mount.is_ephemeral else Problem.MISSING
        return self._lacking(CLAIM, PodClaim(mount), problem)

    def _not_created(self, mount: ClaimMount, first_claim: str | None) -> PodClaim:
        if first_claim is None:
            return PodClaim(mount, problem=Problem.NEVER_CREATED)
        if self._claim(first_claim):
            return PodClaim(mount)
        return self._lacking(CLAIM, PodClaim(mount), Problem.NEVER_CREATED)

    def _existing(self, found: PodClaim, claim: Claim) -> PodClaim:
        is_planned = self._volumes.is_planned
        # What is only a matter of time does not stand in the way on an idle cluster.
        has_settled = is_planned and self._storage.is_at_rest
        if claim.phase == "Lost":
            return found._replace(problem=Problem.LOST)
        if claim.is_deleting:
            if has_settled and (planned := found.mount.planned) and planned.spec:
                return self._once_bound(PodClaim(found.mount), planned.spec)
            return found._replace(problem=Problem.DELETING)
        if claim.volume_name:
            is_bound = claim.is_bind_completed or (is_planned and claim.phase == "Bound")
            if not (is_bound or has_settled):
                return found._replace(problem=Problem.UNBOUND)
            if self._is_current(VOLUME) and (volume := self._storage.volume(claim.volume_name)):
                return found._replace(volume=volume)
            # If the volume is really gone, and not just yet to be seen, the claim becomes Lost.
            if is_bound and has_settled:
                return found
            return self._lacking(VOLUME, found, Problem.VOLUME_MISSING)
        if has_settled:
            settled = found._replace(claim=claim._replace(selected_node=None))
            return self._once_bound(settled, claim.spec)
        if not (storage_class := self._class(claim.spec.class_name)):
            return self._lacking(CLASS, found, Problem.UNBOUND)
        found = found._replace(storage_class=storage_class)
        if storage_class.waits_for_pod:
            return found._replace(is_to_bind=True)
        return found._replace(problem=Problem.UNBOUND)

    def _once_bound(self, found: PodClaim, spec: ClaimSpec) -> PodClaim:
        """Look up a claim that is given the time to bind, whatever its class's binding mode."""
        if spec.class_name is None and (default := self._storage.default_class):
            spec = spec._replace(class_name=default.name)
        found = found._replace(spec=spec, storage_class=self._class(spec.class_name))
        # A volume may have a class that no object describes, and claims still bind to it.
        if (
            found.storage_class
            or any(it.suits(spec) for it in free_volumes(self._state, spec))
            or reserved_volume(self._state, self._volumes.namespace, found)
        ):
            return found._replace(is_to_bind=True)
        return self._lacking(VOLUME if spec.class_name == "" else CLASS, found, Problem.NO_CLASS)

    def _lacking(self, kind: str, found: PodClaim, problem: Problem) -> PodClaim:
        """Give the claim the problem, unless an object of the kind may be there unseen."""
        if is_known(self._state, self._volumes, kind):
            return found._replace(problem=problem)
        return found._replace(unseen=kind)

    def _claim(self, name: str) -> Claim | None:
        is_current = self._is_current(CLAIM)
        return self._storage.claim(self._volumes.namespace, name) if is_current else None

    def _class(self, name: str | None) -> StorageClass | None:
        return self._storage.storage_class(name) if self._is_current(CLASS) else None

    def _is_current(self, kind: str) -> bool:
        return kind not in self._state.listing.unseen
