from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.access.identity import ANYONE
from orchestrator.intake import RequestContext, sum_usage
from orchestrator.sizing.totals import Grouping
from orchestrator.spec.config import Retention
from orchestrator.usage import Used
from tests.support.specs import end_job, launched_job

ROLE = {"memory": "1536m", "memoryOverhead": "512m"}
# Each hour, it requests 5 core-hours and 6 GiB-hours.
PLAN = {"driver": ROLE, "executor": {**ROLE, "cores": 4, "coreRequest": 2, "instances": 2}}
USED = {
    "driver": Used(peak_total_mib=512, cpu_seconds=360),
    "executor": Used(peak_total_mib=1024, cpu_seconds=3600, task_seconds=7200),
}
TEAM = "example.com/team"


def at(hour):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hour)


class TenOClock:
    def now(self):
        return at(10)


@pytest.fixture
async def usage(store):
    """Ann's job ran from 0 to 2, Bob's from 1 to 2 unmeasured, and another has run since 9."""
    ann = await launched_job(store, "a", at(0), PLAN, user="ann", queue="etl", labels={TEAM: "x"})
    bob = await launched_job(store, "b", at(1), PLAN, user="bob", queue="etl")
    await launched_job(store, "c", at(9), PLAN, user="ann", labels={TEAM: "y"})
    await end_job(store, ann, at(2), USED)
    await end_job(store, bob, at(2))
    context = RequestContext(ANYONE, None, store, TenOClock())
    return lambda *by, since=None, until=None: sum_usage(context, Grouping(*by), since, until)


def requested(report):
    return {it.key: round(it.gib_hours_requested, 6) for it in report.items}


async def test_ended_and_live_attempts_are_summed_by_queue_user_and_label(usage):
    assert list(requested(await usage("queue")).items()) == [("etl", 18), ("default", 6)]
    assert requested(await usage("user")) == {"ann": 18, "bob": 6}
    assert requested(await usage("label", TEAM)) == {"x": 12, "y": 6, None: 6}
    assert (await usage("queue")).total.model_dump(by_alias=False) == pytest.approx(
        {
            "key": None,
            "attempts": 3,
            "core_hours_requested": 20,
            "core_hours_used": 1.1,
            "gib_hours_requested": 24,
            "gib_hours_used": 5,
            "measured_share": 0.5,
        }
    )


async def test_an_attempt_counts_for_its_time_within_the_span(usage):
    assert requested(await usage("user", since=at(1.5), until=at(9.5))) == {"ann": 6, "bob": 3}
    between = await usage("user", since=at(3), until=at(4))
    assert (between.items, between.total.attempts) == ((), 0)


async def test_usage_goes_with_its_job(usage, store):
    await store.delete_expired(Retention(), at(24 * 31))
    assert requested(await usage("queue")) == {"default": 6}
