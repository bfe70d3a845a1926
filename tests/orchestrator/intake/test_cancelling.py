import asyncio

import pytest

from orchestrator import InvalidInput
from tests.orchestrator.api.requests import JOB, answer, problem
from tests.support.servers import reaches


async def test_a_cancel_by_filter_stops_the_live_and_the_queued_jobs_that_match(team):
    ann, day = team["ann"], JOB | {"labels": {"run": "7"}}
    live = await ann.submit(day)
    await reaches(ann, live.id, "running")
    await team["ops"].pause("default")
    queued = await asyncio.gather(*(ann.submit(day) for _ in range(3)))
    other = await ann.submit(JOB)
    wanted = {live.id, *(job.id for job in queued)}
    assert {it.id for it in await ann.cancel_matching(labels={"run": "7"}, dry_run=True)} == wanted
    assert await ann.cancel_matching(labels={"run": "7"}, states=["failed"]) == []
    assert not any([job.cancel_requested async for job in ann.jobs()])
    _, page = await answer(team.request("ann", "POST", "/v1/jobs/cancel?label=run=7&limit=1"))
    assert (len(page["items"]), page["next"]) == (1, "4")
    assert len(await ann.cancel_matching(labels={"run": "7"})) == 3
    last = [event async for event in ann.events(live.id)][-1]
    assert (last.state, last.action.type, last.action.user) == ("cancelled", "cancel", "ann")
    assert [job.id async for job in ann.jobs(states=["queued", "running"])] == [other.id]


async def test_a_cancel_with_no_filter_or_an_empty_one_cancels_nothing(team):
    job = await team["ann"].submit(JOB)
    for filters in (
        {},
        {"queue": ""},
        {"name": "etl", "queue": ""},
        {"name": ""},
        {"name": "etl", "labels": {}},
        {"name": "etl", "states": []},
    ):
        with pytest.raises(InvalidInput):
            await team["ops"].cancel_matching(**filters)
    path = "/v1/jobs/cancel?name=etl"
    assert (await problem(team.request("ops", "POST", path, json={"user": "bob"})))[0] == 400
    for bad in ("/v1/jobs/cancel?limit=5", f"{path}&cursor=0"):
        assert (await problem(team.request("ops", "POST", bad)))[0] == 400
    assert not (await team["ann"].get(job.id)).cancel_requested
