from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.errors import Reason
from orchestrator.plan import Attempt, make_plan
from orchestrator.records import JobRecord, Observation
from orchestrator.scheduler import lifecycle
from orchestrator.spec import Config, Job
from orchestrator.status import State
from orchestrator.workloads.planning import plan_submission
from simulator.replay import RetryRules
from simulator.replay.job import Job as ReplayedJob
from simulator.rules.retries import Blame

SPOT = {"key": "spot", "operator": "Exists"}
CONFIG = Config.model_validate({"defaults": {"interruptible": {"requirement": SPOT}}})


@pytest.mark.parametrize("retries", [0, 2, "unlimited"])
@pytest.mark.parametrize("ran_for", [5, 700])
@pytest.mark.parametrize("blame", [Blame.JOB, Blame.DISRUPTION, Blame.NO_ROOM, Blame.NO_SPOT])
def test_replay_retries_and_falls_back_as_the_live_scheduler_does(blame, ran_for, retries):
    job = Job.model_validate({"main": "local:///a.py", "interruptible": True, "retries": retries})
    now, submission = datetime(2026, 1, 1, tzinfo=UTC), plan_submission(CONFIG, job)
    replayed = ReplayedJob(0, submission)
    record = JobRecord(
        id="j",
        number=0,
        name="a",
        queue="default",
        priority=0,
        state=State.QUEUED,
        submitted_at=now,
        retries=submission.retries,
        retry_delay=submission.retry_delay,
    )
    for number in range(1, 12):
        plan = make_plan(CONFIG, job, Attempt("j", number, record.on_demand))
        record = lifecycle.begin(record, plan, "direct", now)
        record = lifecycle.observe(record, Observation(State.RUNNING, reclaimed=1), now)
        now += timedelta(seconds=ran_for)
        record = lifecycle.conclude(record, State.FAILED, Reason("x", "", ""), blame, now)
        record = lifecycle.settle(record, now)

        delay = replayed.retry_after(blame.value, RetryRules(), ran_for=ran_for, reclaimed=1)
        assert delay == (record.not_before and (record.not_before - now).total_seconds())
        assert replayed.fell_back == record.on_demand
        if delay is None:
            break
