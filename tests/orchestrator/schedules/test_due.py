import pytest

from orchestrator.errors import Reason
from orchestrator.schedules.due import MOST_SLOTS_A_STEP, next_step
from tests.support.schedules import at, schedule_record


def steps(now, unfinished=0, **fields):
    """Return what becomes of an hourly schedule's slots from 01:00, while no job ends."""
    schedule, jobs, found = schedule_record(**fields), ["j"] * unfinished, []
    while step := next_step(schedule, at(now), jobs):
        hours = ",".join(str(slot.hour) for slot in step.slots)
        found.append(f"{hours} {step.outcome} {step.reason.code if step.reason else ''}".strip())
        jobs += ["j"] * (step.outcome == "run")
        schedule = schedule.model_copy(update={"next_slot": step.next_slot})
    return found


@pytest.mark.parametrize(
    ("now", "fields", "expected"),
    [
        ("00:59:59", {}, []),
        ("01:00", {}, ["1 run"]),
        ("01:00", {"unfinished": 1}, ["1 skipped overlap"]),
        ("01:00", {"unfinished": 1, "overlap": "replace"}, ["1 run"]),
        ("01:00", {"unfinished": 1000, "overlap": "queue"}, ["1 run"]),
        ("01:00", {"unfinished": 1001, "overlap": "queue"}, ["1 skipped overlap"]),
        ("01:00", {"unfinished": 1, "overlap": "queue", "catch_up": "latest"}, ["1 run"]),
        (
            "01:00",
            {"unfinished": 2, "overlap": "queue", "catch_up": "latest"},
            ["1 skipped overlap"],
        ),
        ("01:00:05", {"catch_up": 0}, ["1 run"]),
        ("01:00:11", {"catch_up": 0}, ["1 missed too_late"]),
        ("04:00", {"overlap": "allow"}, ["1,2 missed too_late", "3 run", "4 run"]),
        ("04:00", {"overlap": "skip"}, ["1,2 missed too_late", "3 run", "4 skipped overlap"]),
        ("04:00", {"overlap": "replace"}, ["1,2 missed too_late", "3 skipped overlap", "4 run"]),
        ("04:59", {"catch_up": "latest"}, ["1,2,3 missed too_late", "4 run"]),
        ("04:00", {"paused": True}, ["1,2,3,4 skipped paused"]),
        ("04:00", {"resumed_at": at("03:30")}, ["1,2,3 skipped paused", "4 run"]),
        ("04:00", {"restored_at": at("03:30")}, ["1,2,3 missed database_restored", "4 run"]),
    ],
)
def test_what_becomes_of_each_slot(now, fields, expected):
    assert steps(now, **fields) == expected


def test_a_long_outage_is_dealt_with_in_bounded_steps():
    step = next_step(schedule_record("@every 1s"), at("2036-01-01T00:00"), [])
    assert len(step.slots) == MOST_SLOTS_A_STEP
    assert (step.next_slot - step.slots[-1]).total_seconds() == 1


def test_a_slot_that_an_obstacle_made_late_names_it():
    full = Reason("queue_full", "The queue is full.", "Wait.")
    reason = next_step(schedule_record(reason=full), at("03:00"), []).reason
    assert reason.message.endswith("within its `catchUp` of 1h. The queue is full.")
