from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Reason, State
from orchestrator.records import Observation, Pause
from orchestrator.scheduler import lifecycle
from simulator.rules.retries import Blame
from tests.support.servers import config_of
from tests.support.specs import begin_attempt, plan_of, record_of

CONFIG = config_of(startTimeout="10m", spotFallbackAfter="5m")
STALL = Reason("unschedulable", "No node takes it.", "Add one.")


def at(minutes):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)


def begun(job, **fields):
    return begin_attempt(job, plan_of(attempt=lifecycle.next_attempt(job), **fields), CONFIG, at(0))


def observe(job, seen, now):
    return lifecycle.observe(job, seen, CONFIG, now)


def failed(job, blame, minutes=1, reclaimed=0, **fields):
    seen = Observation(State.FAILED, STALL, blame, exit_code=143, reclaimed=reclaimed)
    job = observe(begun(job, **fields), Observation(State.RUNNING), at(0))
    return lifecycle.settle(observe(job, seen, at(minutes)), at(minutes))


@pytest.mark.parametrize(
    ("retries", "blame", "attempts"),
    [
        (0, Blame.JOB, 1),
        (2, Blame.JOB, 3),
        (0, Blame.DISRUPTION, 6),
        (0, Blame.NO_ROOM, 4),
        (None, Blame.NO_ROOM, 4),
        (None, Blame.PLATFORM, 1),
    ],
)
def test_the_cause_decides_the_number_of_attempts_not_the_exit_code(retries, blame, attempts):
    job = record_of(retries=retries)
    while job.state is State.QUEUED:
        job = failed(job, blame)
    assert (job.state, len(job.attempts), job.reason.code) == ("failed", attempts, STALL.code)


def test_disruptions_cost_no_retries():
    job = failed(failed(record_of(retries=1), Blame.DISRUPTION), Blame.NO_ROOM)
    assert failed(job, Blame.JOB).state is State.QUEUED


def test_unlimited_retries_back_off_up_to_a_cap_and_afresh_after_a_good_run():
    job, delays = record_of(retries=None, retry_delay=2), []
    for _ in range(10):
        job = failed(job, Blame.JOB)
        delays.append((job.not_before - at(1)).total_seconds())
    assert delays == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert failed(job, Blame.JOB, minutes=60).not_before == at(60) + timedelta(seconds=2)


def test_a_stall_sets_the_reason_at_once_and_start_timeout_ends_it_with_that_cause():
    job = observe(begun(record_of()), Observation(State.STARTING, STALL), at(0))
    assert (job.reason, lifecycle.next_deadline(job, CONFIG)) == (STALL, at(10))
    assert lifecycle.enforce(job, CONFIG, at(9)) is job
    reason = lifecycle.settle(lifecycle.enforce(job, CONFIG, at(10)), at(10)).reason
    assert (
        reason.message == "The driver did not start within `startTimeout` (10m). No node takes it."
    )


def test_an_attempt_keeps_the_timeouts_that_it_was_admitted_with():
    job, impatient = begun(record_of()), config_of(startTimeout="1m")
    assert lifecycle.next_deadline(job, impatient) == at(10)
    from_schema_0001 = job.attempt.model_copy(update={"start_timeout": None})
    job = job.model_copy(update={"attempts": (from_schema_0001,)})
    assert lifecycle.next_deadline(job, impatient) == at(1)


def test_the_timeout_counts_from_running():
    job = observe(begun(record_of(), timeout="1h"), Observation(State.RUNNING), at(5))
    assert lifecycle.next_deadline(job, CONFIG) == at(65)
    assert lifecycle.enforce(job, CONFIG, at(65)).attempt.reason.code == "timeout"


@pytest.mark.parametrize("pause", list(Pause))
def test_a_pause_stops_the_clock_of_start_timeout_which_then_goes_on(pause):
    starting = Observation(State.STARTING, STALL)
    job = observe(begun(record_of()), starting, at(0))
    job = observe(job, Observation(State.STARTING, STALL, pause=pause), at(4))
    assert lifecycle.enforce(job, CONFIG, at(999)) is job
    assert lifecycle.next_deadline(observe(job, starting, at(104)), CONFIG) == at(110)


def test_an_outage_stops_the_clock_of_a_job_that_is_short_of_executors():
    starved = Observation(State.RUNNING, STALL, starved=Blame.NO_ROOM)
    job = lifecycle.stall(observe(begun(record_of()), starved, at(0)), STALL, at(4))
    assert lifecycle.next_deadline(job, CONFIG) is None
    assert lifecycle.next_deadline(observe(job, starved, at(104)), CONFIG) == at(110)


@pytest.mark.parametrize(("pause", "minutes"), [(Pause.OUTAGE, 60), (Pause.HELD, 80)])
def test_the_timeout_counts_an_outage_in_which_the_job_runs_but_not_a_hold(pause, minutes):
    job = observe(begun(record_of(), timeout="1h"), Observation(State.RUNNING), at(0))
    job = observe(job, Observation(State.RUNNING, pause=pause), at(10))
    assert lifecycle.next_deadline(job, CONFIG) is None
    job = observe(job, Observation(State.RUNNING), at(30))
    assert lifecycle.next_deadline(job, CONFIG) == at(minutes)


@pytest.mark.parametrize(("adopted_at", "deadline"), [(3, 10), (99, 99.5)])
def test_an_adopted_attempt_keeps_its_deadline_but_gets_time_to_catch_up(adopted_at, deadline):
    job = observe(begun(record_of()), Observation(State.STARTING, STALL), at(0))
    job = lifecycle.resume(job, CONFIG, at(adopted_at))
    assert lifecycle.next_deadline(job, CONFIG) == at(deadline)


def test_a_driver_that_the_cluster_keeps_from_starting_costs_no_retry():
    seen = Observation(State.STARTING, STALL, starved=Blame.DISRUPTION)
    job = lifecycle.enforce(observe(begun(record_of()), seen, at(0)), CONFIG, at(10))
    assert lifecycle.settle(job, at(10)).state is State.QUEUED


@pytest.mark.parametrize(
    ("on_spot", "minutes", "code"), [(False, 12, "unschedulable"), (True, 7, "spot_fallback")]
)
def test_a_job_with_no_room_for_executors_goes_back_to_the_queue(on_spot, minutes, code):
    starved = Observation(State.RUNNING, STALL, starved=Blame.NO_ROOM)
    job = observe(begun(record_of(), interruptible=on_spot), starved, at(2))
    assert lifecycle.next_deadline(observe(job, Observation(State.RUNNING), at(3)), CONFIG) is None
    assert lifecycle.next_deadline(observe(job, starved, at(3)), CONFIG) == at(minutes)
    job = lifecycle.settle(lifecycle.enforce(job, CONFIG, at(minutes)), at(minutes))
    assert (job.state, job.reason.code, job.on_demand) == ("queued", code, on_spot)


def test_spot_that_keeps_being_reclaimed_is_given_up():
    job = failed(record_of(), Blame.DISRUPTION, reclaimed=2, interruptible=True)
    assert not job.on_demand
    job = failed(job, Blame.DISRUPTION, reclaimed=1, interruptible=True)
    assert "reclaimed from 3 executors" in job.reason.message
    assert not begun(job, interruptible=True).attempt.on_spot


def test_a_job_is_cancelled_only_once_it_is_settled_and_is_then_not_retried():
    job = lifecycle.cancel(begun(record_of(retries=5)), at(1))
    assert job.state is State.STARTING
    job = observe(job, Observation(State.FAILED, STALL), at(1))
    assert lifecycle.settle(job, at(1)).state is State.CANCELLED


STEPS = {
    "begin": begun,
    "cancel": lambda job: lifecycle.cancel(job, at(1)),
    "reject": lambda job: lifecycle.reject(job, STALL, at(1)),
    "park": lambda job: lifecycle.park(job, STALL),
    "unpark": lifecycle.unpark,
    "stall": lambda job: lifecycle.stall(job, STALL, at(1)),
    "hold": lambda job: lifecycle.hold(job, STALL, lifecycle.next_attempt(job)),
    "fall back": lambda job: lifecycle.fall_back(job, CONFIG),
}
STEPS_OF_AN_ATTEMPT = {
    "run": lambda job: observe(job, Observation(State.RUNNING), at(1)),
    "succeed": lambda job: observe(job, Observation(State.SUCCEEDED), at(1)),
    "fail": lambda job: observe(job, Observation(State.FAILED, STALL), at(1)),
    "time out": lambda job: lifecycle.enforce(job, CONFIG, at(99)),
    "settle": lambda job: lifecycle.settle(job, at(1)) if job.attempt.state.is_final else job,
}


@given(st.lists(st.sampled_from([*STEPS, *STEPS_OF_AN_ATTEMPT]), max_size=25))
def test_in_any_order_a_final_state_never_changes_and_one_attempt_at_most_is_live(names):
    job = record_of(retries=1)
    for name in names:
        step = STEPS.get(name) or (STEPS_OF_AN_ATTEMPT[name] if job.attempts else None)
        before, job = job, step(job) if step else job
        assert job is before or not before.state.is_final
        assert all(attempt.state.is_final for attempt in job.attempts[:-1])
        assert job.reason or job.state is not State.FAILED
