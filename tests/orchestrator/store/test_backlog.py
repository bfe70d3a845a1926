from datetime import timedelta

from orchestrator.records import PREDECESSORS
from tests.support.clocks import now
from tests.support.specs import record_of


async def test_jobs_are_due_by_priority_then_age_each_in_its_line(store):
    later, backlog = now() + timedelta(hours=1), store.backlog
    for job_id, fields in {
        "old": {},
        "urgent": {"priority": 5},
        "waits": {"priority": 9, "not_before": later},
        "new": {},
        "other": {"queue": "etl"},
        "aside": {"queue": "etl", "waits_for": "abc"},
        "replaces": {"waits_for": PREDECESSORS},
        "replaced": {"priority": -1, "has_replaced": True},
    }.items():
        await store.enqueue_job(record_of(job_id, **fields), "{}")
    due = await backlog.list_due("default", 9, now())
    assert [job.id for job in due] == ["replaced", "urgent", "old", "new"]
    assert due == sorted(due)
    assert await backlog.position_of(await store.get_job("new")) == 5
    assert await backlog.list_queues() == ["default", "etl"]
    assert await backlog.list_lines() == {"abc": "etl"}
    assert [job.id for job in await backlog.list_due("etl", 9, now(), line="abc")] == ["aside"]
    assert [job.id for job in await backlog.list_replacing()] == ["replaces"]
    assert await backlog.next_retry_time(now()) == later
