"""Works out how far each receiver has got in the event log, through edits of the config.

A receiver has a cursor for each topic. So one that is given another kind or queue gets none of that
topic's history, and keeps what it was still owed of the others.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from orchestrator.notifications.receivers import Receiver, Topic


@dataclass(frozen=True)
class Cursor:
    receiver: str
    address: str
    topic: Topic
    position: int  # Every event of the topic up to this id is done with.
    # When a replica first stored it, or None once a leader has taken it up.
    announced_at: float | None = None


def take_up(
    stored: Collection[Cursor], receivers: Collection[Receiver], last_event: int
) -> set[Cursor]:
    """Return the cursors to store in place of `stored`, for a leader with these receivers."""
    names = {receiver.name for receiver in receivers}
    cursors = {it for each in receivers for it in _cursors_of(each, stored, names, last_event)}
    taken = {(it.receiver, it.topic) for it in cursors}
    # Another replica may have a newer config than the leader's.
    waiting = {it for it in stored if it.announced_at and (it.receiver, it.topic) not in taken}
    return cursors | waiting


def _cursors_of(
    receiver: Receiver, stored: Collection[Cursor], names: Collection[str], last_event: int
) -> Iterator[Cursor]:
    own = [it for it in stored if it.receiver == receiver.name]
    renamed = [it for it in stored if it.address == receiver.address and it.receiver not in names]
    earlier = _taken_up(own) or _taken_up(renamed)
    known = {it.topic: it.position for it in own}
    for topic in receiver.topics | {it.topic for it in earlier if receiver.wants(it.topic)}:
        inherited = (it.position for it in earlier if it.topic.covers(topic))
        position = min(inherited, default=known.get(topic, last_event))
        yield Cursor(receiver.name, receiver.address, topic, position)


def _taken_up(cursors: Collection[Cursor]) -> list[Cursor]:
    return [it for it in cursors if not it.announced_at]
