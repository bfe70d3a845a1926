"""Finds, among many selectors, the few that a pod's labels may match."""

from collections.abc import Iterator
from typing import Generic, TypeAlias, TypeVar

from simulator.model.labels import Selector
from simulator.model.types import Labels

T = TypeVar("T")
_Label: TypeAlias = tuple[str, str] | str | None  # A key with its value, a key alone, or any.


class SelectorIndex(Generic[T]):
    """Files each item under one requirement of its selector: the one that has the fewest so far."""

    def __init__(self) -> None:
        self._by_label: dict[_Label, tuple[T, ...]] = {}

    def add(self, selector: Selector, item: T) -> None:
        index = self._by_label
        emptiest = min(
            _needed_labels(selector),
            key=lambda labels: sum(len(index.get(it, ())) for it in labels),
            default=[None],
        )
        for label in emptiest:
            index[label] = (*index.get(label, ()), item)

    def remove(self, selector: Selector, item: T) -> None:
        index = self._by_label
        for label in (None, *(it for labels in _needed_labels(selector) for it in labels)):
            if item in (items := index.get(label, ())):
                position = items.index(item)
                index[label] = items[:position] + items[position + 1 :]
                if not index[label]:
                    del index[label]

    def candidates(self, labels: Labels) -> list[T]:
        """Return each item whose selector matches, once, and perhaps some others."""
        index = self._by_label
        found: list[T] = []
        for label in (None, *labels, *labels.items()) if index else ():
            if label in index:
                found += index[label]
        return found

    def copy(self) -> "SelectorIndex[T]":
        clone: SelectorIndex[T] = object.__new__(SelectorIndex)
        clone._by_label = self._by_label.copy()
        return clone


def _needed_labels(selector: Selector) -> Iterator[list[_Label]]:
    """Yield lists of labels. Whatever is selected has one label of each list.

    The last requirement is first, since those from `matchLabelKeys` come last and narrow most.
    """
    for key, operator, values in reversed(selector.requirements):
        if operator == "In":
            yield [(key, value) for value in dict.fromkeys(values)]
        elif operator == "Exists":
            yield [key]
