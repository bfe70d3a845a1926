import itertools

import pytest

from orchestrator import Action, Conflict
from orchestrator.schedules.edits import applied, with_paused
from tests.support.schedules import at, schedule_record


def apply(old, now, cron="@hourly", paused=None, **fields):
    new = schedule_record(cron, now, id="new", **fields)
    return applied(old, new, Action(type="apply", time=at(now)), paused=paused)


def upcoming(schedule, count):
    return [f"{slot:%H:%M}" for slot in itertools.islice(schedule.unrecorded_slots(), count)]


def test_an_edit_takes_effect_at_once_and_keeps_the_history():
    edited = apply(schedule_record("@daily"), "00:40", "45 * * * *")
    assert (edited.id, edited.created_at) == ("s1", at("00:30"))
    assert upcoming(edited, 2) == ["00:45", "01:45"]


def test_slots_that_were_due_before_an_edit_stay_due_and_none_is_added():
    edited = apply(apply(schedule_record(), "02:20", "15,45 * * * *"), "03:20", "*/10 * * * *")
    assert upcoming(edited, 6) == ["01:00", "02:00", "02:45", "03:15", "03:30", "03:40"]
    assert upcoming(apply(edited, "03:25", "*/10 * * * *"), 6) == upcoming(edited, 6)
    caught_up = edited.model_copy(update={"next_slot": at("03:30")})
    assert apply(caught_up, "03:25", "*/10 * * * *").past_timetables == ()


def test_applying_again_ends_a_file_s_pause_but_not_a_user_s():
    by_hand = with_paused(schedule_record(), Action(type="pause", time=at("00:35")), paused=True)
    by_file = apply(None, "00:35", paused=True)
    assert (by_file.paused, apply(by_file, "00:40").paused) == (True, False)
    assert (apply(by_hand, "00:40").paused, apply(by_hand, "00:40", paused=False).paused) == (
        True,
        False,
    )
    assert [it.type for it in apply(by_file, "00:40").actions] == [
        "apply",
        "pause",
        "apply",
        "resume",
    ]


def test_a_manifest_of_another_namespace_does_not_take_the_name():
    first = schedule_record(manifest_namespace="east")
    assert apply(first, "00:40", manifest_namespace="east").id == first.id
    with pytest.raises(Conflict, match="in the namespace east"):
        apply(first, "00:40", manifest_namespace="west")
