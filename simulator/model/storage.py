"""A cluster's claims, volumes, storage classes and CSI objects."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from simulator.invalid_object import MALFORMED
from simulator.model.copy_on_write import CopyOnWriteDict
from simulator.model.storage_objects import (
    Attachment,
    Capacity,
    Claim,
    Driver,
    StorageClass,
    Volume,
    VolumeId,
    parse_attach_limits,
)
from simulator.model.types import Json, object_key

CLAIM, VOLUME, CLASS = "PersistentVolumeClaim", "PersistentVolume", "StorageClass"
DRIVER, CSI_NODE = "CSIDriver", "CSINode"
CAPACITY, ATTACHMENT = "CSIStorageCapacity", "VolumeAttachment"
_PARSERS: dict[str, Callable[[Json], object]] = {
    CLAIM: Claim.parse,
    VOLUME: Volume.parse,
    CLASS: StorageClass.parse,
    DRIVER: Driver.parse,
    CSI_NODE: parse_attach_limits,
    CAPACITY: Capacity.parse,
    ATTACHMENT: Attachment.parse,
}
KINDS = frozenset(_PARSERS)

T = TypeVar("T")
_Key = tuple[str, str]  # The namespace, which is empty for a kind that has none, and the name.


class StorageChange(Enum):
    """What adding or removing an object did."""

    NONE = auto()
    TRANSIENT = auto()
    """Of the sort that comes with any pod that starts or ends."""
    LASTING = auto()


class Supply(NamedTuple):
    """The volumes of one class that are not bound for good."""

    available: list[Volume]  # Smallest first.
    reserved: dict[tuple[str, str], list[Volume]]  # By the namespace and the name of their claim.
    returning: list[Volume]  # These are deleted or recycled once running jobs have ended.


class Storage:
    """The objects, by kind. One that can't be read is only noted, and never raises an error."""

    __slots__ = ("_derived", "_objects", "is_at_rest", "unreadable", "version")

    def __init__(self) -> None:
        self._objects: dict[str, CopyOnWriteDict[_Key, Any]] = {}
        self.unreadable: dict[tuple[str, _Key], str] = {}
        """What is wrong with each object that can't be read, by its kind and key."""
        self.is_at_rest = False
        self.version = object()
        """A token that stays the same object until anything changes. Copies share it till then."""
        self._derived: dict[Hashable, Any] = {}

    def __bool__(self) -> bool:
        return bool(self._objects)

    def copy(self) -> "Storage":
        clone: Storage = object.__new__(Storage)
        clone._objects = {kind: objects.copy() for kind, objects in self._objects.items()}
        clone.unreadable, clone.is_at_rest = self.unreadable, self.is_at_rest
        clone.version, clone._derived = self.version, self._derived
        return clone

    def at_rest(self) -> "Storage":
        """Return a copy in which nothing is attached, and what jobs' own claims hold is free."""
        idle = self.copy()
        idle._objects.pop(ATTACHMENT, None)
        idle.is_at_rest = True
        idle._changed()
        return idle

    def add(self, obj: Json) -> StorageChange:
        kind, key = obj["kind"], _key_of(obj)
        try:
            return self._set(kind, key, _PARSERS[kind](obj), None)
        except MALFORMED as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else "a field is invalid"
            return self._set(kind, key, None, fault)

    def remove(self, obj: Json) -> StorageChange:
        return self._set(obj["kind"], _key_of(obj), None, None)

    def claim(self, namespace: str, name: str) -> Claim | None:
        claim: Claim | None = self._get(CLAIM, namespace, name)
        return claim

    def volume(self, name: str | None) -> Volume | None:
        volume: Volume | None = self._get(VOLUME, "", name)
        return volume

    def storage_class(self, name: str | None) -> StorageClass | None:
        found: StorageClass | None = self._get(CLASS, "", name)
        return found

    def driver(self, name: str | None) -> Driver:
        return self._get(DRIVER, "", name) or Driver()

    @property
    def classes(self) -> list[StorageClass]:
        return sorted(self._all(CLASS), key=lambda it: it.name)

    @property
    def default_class(self) -> StorageClass | None:
        """The class of a claim that names none. Of several defaults, it is the newest."""
        defaults = (it for it in self.classes if it.is_default)
        return max(defaults, key=lambda it: it.created, default=None)

    def capacities(self, class_name: str) -> list[Capacity]:
        return [it for it in self._all(CAPACITY) if it.class_name == class_name]

    def attach_limits(self, driver: str) -> dict[str, int]:
        """Return the most volumes that the driver can attach, for each node that has a limit."""
        nodes = self._objects.get(CSI_NODE) or CopyOnWriteDict()
        return self.derived(
            (CSI_NODE, driver),
            lambda: {name: it[driver] for (_, name), it in nodes.items() if driver in it},
        )

    def attachments(self) -> dict[str, set[VolumeId]]:
        """Return the volumes that VolumeAttachments hold, by node."""

        def by_node() -> dict[str, set[VolumeId]]:
            held = defaultdict(set)
            for it in self._all(ATTACHMENT):
                if (volume := self.volume(it.volume_name)) and volume.id:
                    held[it.node].add(VolumeId(it.driver, volume.id.handle))
            return dict(held)

        return self.derived(ATTACHMENT, by_node)

    def supply(self, class_name: str) -> Supply:
        return self.derived((Supply, class_name), lambda: self._supply(class_name))

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cache a value until any object changes. Callers must not alter it."""
        value: T | None = self._derived.get(key)
        if value is None:
            value = self._derived[key] = compute()
        return value

    def _supply(self, class_name: str) -> Supply:
        supply = Supply([], {}, [])
        volumes: list[Volume] = [it for it in self._all(VOLUME) if it.class_name == class_name]
        for volume in sorted(volumes, key=lambda it: (it.size, it.name)):
            if volume.claim is None:
                if volume.phase == "Available":
                    supply.available.append(volume)
                continue
            supply.reserved.setdefault(volume.claim, []).append(volume)
            if self._is_transient(volume) and not volume.is_retained:
                supply.returning.append(volume)
        return supply

    def _set(self, kind: str, key: _Key, new: object, fault: str | None) -> StorageChange:
        objects = self._objects.setdefault(kind, CopyOnWriteDict())
        old, old_fault = objects.get(key), self.unreadable.get((kind, key))
        if (old, old_fault) == (new, fault):
            return StorageChange.NONE
        if new is None:
            objects.discard(key)
        else:
            objects.put(key, new)
        self._changed()
        if fault != old_fault:  # Copies share the dict, so it is replaced.
            others = {it: why for it, why in self.unreadable.items() if it != (kind, key)}
            self.unreadable = others | {(kind, key): fault} if fault else others
            return StorageChange.LASTING
        is_transient = self._is_transient(old) and self._is_transient(new)
        return StorageChange.TRANSIENT if is_transient else StorageChange.LASTING

    def _is_transient(self, obj: object) -> bool:
        if isinstance(obj, Claim):
            return obj.is_owned_by_pod
        if isinstance(obj, Volume):
            claim = obj.claim and self.claim(*obj.claim)
            return claim.is_owned_by_pod if claim else obj.phase != "Available"
        return obj is None or isinstance(obj, Attachment | Capacity)

    def _changed(self) -> None:
        self.version, self._derived = object(), {}

    def _get(self, kind: str, namespace: str, name: str | None) -> Any:
        objects = self._objects.get(kind)
        return None if objects is None or name is None else objects.get((namespace, name))

    def _all(self, kind: str) -> Iterable[Any]:
        return self._objects[kind].values() if kind in self._objects else ()


def _key_of(obj: Json) -> _Key:
    namespace, name = object_key(obj)
    return namespace if obj["kind"] in (CLAIM, CAPACITY) else "", name
