"""Finds, among many selectors, the few that a pod's labels may match."""

from collections.abc import Iterator
from typing import Generic, TypeAlias, TypeVar

from simulator.model.labels import Selector
from simulator.model.types import Labels

T = TypeVar("T")
_Label: TypeAlias = tuple[str | None, str | None]  # A key, with its value or None for any.

_NO_LABEL: _Label = (None, None)  # For selectors that need none.


class SelectorIndex(Generic[T]):
    """Files each item under one requirement of its selector: the one that has the fewest so far."""

    def __init__(self) -> None:
        self._by_label: dict[_Label, tuple[T, ...]] = {}
        self._keys: dict[str | None, int] = {}  # How many of those labels have each key.

    def add(self, selector: Selector, item: T) -> None:
        index = self._by_label
        emptiest = min(
            _needed_labels(selector),
            key=lambda labels: sum(len(index.get(it, ())) for it in labels),
            default=[_NO_LABEL],
        )
        for label in emptiest:
            if label not in index:
                self._keys[label[0]] = self._keys.get(label[0], 0) + 1
            index[label] = (*index.get(label, ()), item)

    def remove(self, selector: Selector, item: T) -> None:
        index = self._by_label
        for label in (_NO_LABEL, *(it for labels in _needed_labels(selector) for it in labels)):
            if item not in index.get(label, ()):
                continue
            if others := tuple(it for it in index.pop(label) if it != item):
                index[label] = others
            elif (count := self._keys.pop(label[0])) > 1:
                self._keys[label[0]] = count - 1

    def candidates(self, labels: Labels) -> list[T]:
        """Return each item whose selector matches, once, and perhaps some others."""
        if not (keys := self._keys):
            return []
        get = self._by_label.get
        found = [*get(_NO_LABEL, ())]
        for key in labels:
            if key in keys:
                found += get((key, labels[key]), ())
                found += get((key, None), ())
        return found

    def copy(self) -> "SelectorIndex[T]":
        clone: SelectorIndex[T] = object.__new__(SelectorIndex)
        clone._by_label, clone._keys = self._by_label.copy(), self._keys.copy()
        return clone


def _needed_labels(selector: Selector) -> Iterator[list[_Label]]:
    """Yield lists of labels. Whatever is selected has one label of each list.

    The last requirement is first, since those from `matchLabelKeys` come last and narrow most.
    """
    for key, operator, values in reversed(selector.requirements):
        if operator == "In":
            yield [(key, value) for value in dict.fromkeys(values)]
        elif operator == "Exists":
            yield [(key, None)]
