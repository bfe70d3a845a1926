"""A dict that is cheap to copy and to search, however large it is.

Copies share a base and its indexes, across threads too. That needs no lock: neither is ever
altered, and a race only builds an index twice.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import Any, TypeAlias, TypeVar

K = TypeVar("K")
V = TypeVar("V")
Grouping: TypeAlias = Callable[[V], Iterable[Hashable]]
"""Names the groups that a value is in. Equal groupings share an index."""
_Index: TypeAlias = dict[Hashable, dict[K, V]]

_MAX_INDEXES = 16
_SEARCH_COST = 4  # Of looking at one change, as a multiple of the cost of copying it.


class CopyOnWriteDict(Mapping[K, V]):
    """A mapping whose copies share an immutable base, and each keep their own changes to it.

    No value may be None. Unlike a hash trie, it keeps a dict's order, so that equal inputs give
    equal results.
    """

    __slots__ = ("_base", "_changes", "_hidden", "_indexes", "_size", "_spent")

    def __init__(self, base: dict[K, V] | None = None) -> None:
        self._base = base or {}
        self._indexes: dict[Grouping[V], _Index[K, V]] = {}  # Of the base, built on first use.
        self._changes: dict[K, V] = {}
        self._hidden: set[K] = set()  # Keys of the base that were removed.
        self._size = len(self._base)
        self._spent = 0  # On copying and searching the changes, since the base was made.

    def copy(self) -> "CopyOnWriteDict[K, V]":
        if self._changes or self._hidden:
            self._spend(len(self._changes) + len(self._hidden))
        clone: CopyOnWriteDict[K, V] = object.__new__(CopyOnWriteDict)
        clone._base, clone._indexes = self._base, self._indexes
        clone._size, clone._spent = self._size, 0  # Most copies are gone before a new base pays.
        changes, hidden = self._changes, self._hidden
        clone._changes, clone._hidden = changes.copy(), hidden.copy()
        return clone

    def candidates(self, wanted: Iterable[tuple[Grouping[V], Iterable[Hashable]]]) -> list[V]:
        """Return each value that is in a wanted group of every grouping, and perhaps others."""
        self._spend(_SEARCH_COST * len(self._changes))
        narrowest = min(
            (self._groups(grouping, names) for grouping, names in wanted),
            key=lambda groups: sum(map(len, groups)),
            default=[self._base],
        )
        changes, hidden = self._changes, self._hidden
        found = {key: value for group in narrowest for key, value in group.items()}
        for key in (found.keys() & changes.keys()) | (found.keys() & hidden):
            del found[key]
        return [*found.values(), *changes.values()]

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

    def _groups(self, grouping: Grouping[V], names: Iterable[Hashable]) -> list[dict[K, V]]:
        if (index := self._indexes.get(grouping)) is None:
            if len(self._indexes) >= _MAX_INDEXES:
                self._indexes.clear()
            index = self._indexes[grouping] = _grouped(self._base.items(), grouping)
        return [index[name] for name in names if name in index]

    def _spend(self, cost: int) -> None:
        """Make a new base once the changes have cost as much as that will."""
        self._spent += cost
        if self._spent > len(self._base):
            known = self._indexes.copy()  # Another thread may add one.
            indexes = {it: self._updated(index, it) for it, index in known.items()}
            base, changes, hidden = self._merged(), dict[K, V](), set[K]()
            self._base, self._indexes, self._changes, self._hidden = base, indexes, changes, hidden
            self._spent = 0

    def _updated(self, index: _Index[K, V], grouping: Grouping[V]) -> _Index[K, V]:
        """Return an index of the base with the changes applied. It shares the unchanged groups."""
        base, index = self._base, index.copy()
        outdated = ((key, base[key]) for key in (*self._hidden, *self._changes) if key in base)
        old, new = _grouped(outdated, grouping), _grouped(self._changes.items(), grouping)
        for name in old.keys() | new.keys():
            group = index.pop(name, {}).copy()
            for key in old.get(name, ()):
                del group[key]
            group.update(new.get(name, ()))
            if group:
                index[name] = group
        return index

    def _merged(self) -> dict[K, V]:
        if not (self._changes or self._hidden):
            return self._base
        merged = self._base.copy()
        for key in self._hidden:
            del merged[key]
        merged.update(self._changes)
        return merged


def _grouped(items: Iterable[tuple[K, V]], grouping: Grouping[V]) -> _Index[K, V]:
    index: defaultdict[Hashable, dict[K, V]] = defaultdict(dict)
    for key, value in items:
        for name in grouping(value):
            index[name][key] = value
    return index
