"""The latest pods to come and go, so that a reader of a cluster need look at no others."""

from dataclasses import dataclass

from simulator.model.pod import Pod

_MOST_ENTRIES = 8192


class Journal:
    def __init__(self) -> None:
        self._entries: list[Pod] = []
        self._dropped = 0

    def note(self, pod: Pod) -> None:
        if len(self._entries) >= _MOST_ENTRIES:
            half = _MOST_ENTRIES // 2
            # A new list, as marks hold the old one and may be in another thread's hands.
            self._entries, self._dropped = self._entries[half:], self._dropped + half
        self._entries.append(pod)

    def mark(self) -> "Mark":
        return Mark(self, self._entries, self._dropped, self._dropped + len(self._entries))


@dataclass(frozen=True, eq=False, slots=True)
class Mark:
    """A moment in one cluster's life."""

    _journal: Journal
    _entries: list[Pod]
    _start: int
    _end: int

    def since(self, earlier: "Mark | None") -> list[Pod] | None:
        """The pods that came or went between the two moments, if the journal can tell."""
        if not earlier or earlier._journal is not self._journal:
            return None
        if not self._start <= earlier._end <= self._end:
            return None
        return self._entries[earlier._end - self._start : self._end - self._start]
