import pytest

from orchestrator.notifications.cursors import Cursor, take_up
from orchestrator.notifications.receivers import Topic, resolve_receivers
from tests.support.servers import config_of

BEFORE, NOW = 5, 90
HOOK = {"url": "http://127.0.0.1:1/a", "on": ["failed"]}
ELSEWHERE = {"url": "http://127.0.0.1:1/b"}


def receivers_of(*notify):
    return resolve_receivers(config_of(notify=notify, queues={"etl": {}, "ml": {}}), {}, "")


def positions(cursors, receiver):
    own = (each for each in cursors if each.receiver == receiver.name)
    return {" ".join(each.topic).strip(): each.position for each in own}


EDITS = {
    "none": ({}, {}, {"failed": BEFORE}),
    "its format": ({}, {"format": "slack"}, {"failed": BEFORE}),
    "it gets a name": ({}, {"name": "a"}, {"failed": BEFORE}),
    "it is renamed": ({"name": "a"}, {"name": "b"}, {"failed": BEFORE}),
    "the URL of a named one": ({"name": "a"}, {"name": "a", **ELSEWHERE}, {"failed": BEFORE}),
    "the URL of one with no name": ({}, ELSEWHERE, {"failed": NOW}),
    "another kind": ({}, {"on": ["failed", "missed"]}, {"failed": BEFORE, "missed": NOW}),
    "fewer queues": ({}, {"queues": ["etl"]}, {"failed etl": BEFORE}),
    "other queues": ({"queues": ["etl"]}, {"queues": ["ml"]}, {"failed ml": NOW}),
    "every queue": ({"queues": ["etl"]}, {}, {"failed etl": BEFORE, "failed": NOW}),
}


@pytest.mark.parametrize(("old", "new", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_keeps_what_is_owed_and_adds_no_history(old, new, expected):
    (receiver,) = receivers = receivers_of(HOOK | new)
    cursors = take_up(take_up([], receivers_of(HOOK | old), BEFORE), receivers, NOW)
    assert (positions(cursors, receiver), len(cursors)) == (expected, len(expected))
    assert take_up(cursors, receivers, NOW + 1) == cursors


def test_a_receiver_takes_nothing_over_from_one_at_its_url_that_goes():
    staying, going = receivers_of(HOOK | {"name": "a"}, HOOK | {"name": "b"})
    stored = take_up([], [staying], NOW) | take_up([], [going], BEFORE)
    assert positions(take_up(stored, [staying], NOW), staying) == {"failed": NOW}


def test_what_another_replica_has_announced_waits_for_the_leaders_own_reload():
    (receiver,) = receivers_of(HOOK)
    announced = {Cursor(receiver.name, receiver.address, Topic("failed", ""), BEFORE, 1.0)}
    assert take_up(announced, [], NOW) == announced
    (cursor,) = take_up(announced, [receiver], NOW)
    assert (cursor.position, cursor.announced_at) == (BEFORE, None)
