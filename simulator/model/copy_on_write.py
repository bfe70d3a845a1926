"""A dict that is cheap to copy, however large it is."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class CopyOnWriteDict(Mapping[K, V]):
    """A mapping whose copies share an immutable base, and each keep their own changes to it.

    No value may be None. Unlike a hash trie, it keeps a dict's order, so that equal inputs give
    equal results.
    """

    __slots__ = ("_base", "_changes", "_copied", "_hidden", "_size")

    def __init__(self, base: dict[K, V] | None = None) -> None:
        self._base = base or {}
        self._changes: dict[K, V] = {}
        self._hidden: set[K] = set()  # Keys of the base that were removed.
        self._size = len(self._base)
        self._copied = 0  # How many changes `copy` has copied since the base was made.

    def copy(self) -> "CopyOnWriteDict[K, V]":
        # Once copying the changes has cost as much as a new base would, make one.
        self._copied += len(self._changes) + len(self._hidden)
        if self._copied > len(self._base):
            self._base, self._changes, self._hidden, self._copied = self._merged(), {}, set(), 0
        clone: CopyOnWriteDict[K, V] = object.__new__(CopyOnWriteDict)
        clone._base, clone._size, clone._copied = self._base, self._size, self._copied
        clone._changes, clone._hidden = self._changes.copy(), self._hidden.copy()
        return clone

    def get(self, key: K, default: Any = None, /) -> Any:
        value = self._changes.get(key)
        if value is not None:
            return value
        return default if key in self._hidden else self._base.get(key, default)

    def put(self, key: K, value: V) -> V | None:
        """Set a key, and return the value that it had."""
        old = self._changes.get(key)
        if old is None and (old := None if key in self._hidden else self._base.get(key)) is None:
            self._size += 1
        self._changes[key] = value
        return old

    def discard(self, key: K) -> V | None:
        """Remove a key, and return the value that it had."""
        value = self._changes.pop(key, None)
        if key in self._base and key not in self._hidden:
            self._hidden.add(key)
            value = self._base[key] if value is None else value
        self._size -= value is not None
        return value

    def __getitem__(self, key: K) -> V:
        value: V | None = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return key in self._changes or (key in self._base and key not in self._hidden)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[K]:
        return iter(self._merged())

    def values(self) -> ValuesView[V]:
        return self._merged().values()

    def items(self) -> ItemsView[K, V]:
        return self._merged().items()

    def _merged(self) -> dict[K, V]:
        if not (self._changes or self._hidden):
            return self._base
        merged = self._base.copy()
        for key in self._hidden:
            del merged[key]
        merged.update(self._changes)
        return merged
