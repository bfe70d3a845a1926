"""Bounds what a YAML file's aliases add to it, by counting and without expanding them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import yaml

_MIB = 2**20
_MOST_ADDED_PER_MIB = 8 * _MIB
_BYTES_OF_A_VALUE = 16  # So that very many empty values count too.

FIX = "Use fewer aliases, and none inside its own anchor."


class TooManyAliases(Exception):
    def __init__(self, most: int, line: int | None) -> None:
        self.problem = f"The aliases up to here expand to over {most // _MIB:,} MiB."
        self.line = line


def check_aliases(events: Iterable[yaml.Event], length: int) -> None:
    """Raise TooManyAliases at the first alias past the limit, which grows with the file's length.

    All of a file's documents share the limit.
    """
    most = _MOST_ADDED_PER_MIB * math.ceil(length / _MIB)
    size = added = 0  # Of the file so far, expanded, and of the part that aliases gave.
    size_by_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # Each one's anchor, and where it began.
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            size_by_anchor[event.anchor] = own = _BYTES_OF_A_VALUE + len(event.value.encode())
            size += own
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, size))
            size += _BYTES_OF_A_VALUE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            size_by_anchor[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            is_in_own_anchor = any(anchor == event.anchor for anchor, _ in open_collections)
            own = most + 1 if is_in_own_anchor else size_by_anchor.get(event.anchor, 0)
            size, added = size + own, added + own
            if added > most:
                raise TooManyAliases(most, event.start_mark.line + 1 if event.start_mark else None)
