"""A log of the pods that were added to or removed from a cluster, for incremental readers.

Only the cluster's own thread appends. A `Checkpoint` may be read from any thread, since the entries
that it covers are never changed.
"""

from dataclasses import dataclass

from simulator.model.pod import Pod

_MAX_ENTRIES = 8192


class Journal:
    """The latest entries. When it is full, the older half is dropped."""

    def __init__(self) -> None:
        self._entries: list[Pod] = []
        self._dropped = 0

    def append(self, pod: Pod) -> None:
        if len(self._entries) >= _MAX_ENTRIES:
            half = _MAX_ENTRIES // 2
            # Make a new list: checkpoints hold the old one, and another thread may be reading it.
            self._entries, self._dropped = self._entries[half:], self._dropped + half
        self._entries.append(pod)

    def checkpoint(self) -> "Checkpoint":
        return Checkpoint(self, self._entries, self._dropped, self._dropped + len(self._entries))


@dataclass(frozen=True, eq=False, slots=True)
class Checkpoint:
    """A position in one cluster's journal."""

    _journal: Journal
    _entries: list[Pod]
    _start: int
    _end: int

    def since(self, earlier: "Checkpoint | None") -> list[Pod] | None:
        """Return the pods that were added or removed since an earlier checkpoint.

        It is None if that is of another journal, or the entries have been dropped.
        """
        if not earlier or earlier._journal is not self._journal:
            return None
        if not self._start <= earlier._end <= self._end:
            return None
        return self._entries[earlier._end - self._start : self._end - self._start]
