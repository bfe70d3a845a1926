import pytest

from orchestrator import Conflict, InvalidInput
from tests.orchestrator.api.requests import JOB, answer, problem
from tests.support.servers import event_where, reaches

FILLS_THE_CLUSTER = JOB | {
    "queue": "team",
    "executor": {"instances": 2, "minInstances": 2, "cores": 7},
}


async def test_a_job_that_admission_holds_already_goes_first_once_its_priority_is_raised(team):
    ann = team["ann"]
    live, second, third = [await ann.submit(FILLS_THE_CLUSTER) for _ in range(3)]
    await event_where(ann, third.id, lambda event: event.reason)
    changed = await team["bob"].set_priority(third.id, 10)
    assert (changed.priority, changed.position, (await ann.get(second.id)).position) == (10, 1, 2)
    event = await event_where(ann, third.id, lambda event: event.action)
    assert (event.action.user, event.action.detail) == ("bob", "From 0 to 10.")
    await ann.cancel(live.id)
    await reaches(ann, third.id, "running")
    assert (await ann.get(second.id)).state == "queued"
    _, config = await answer(team.request("ann", "GET", f"/v1/jobs/{third.id}/config"))
    assert {"path": "priority", "value": 10, "source": "berth priority"} in config["values"]
    with pytest.raises(Conflict, match="not queued"):
        await ann.set_priority(third.id, 1)


async def test_a_priority_that_is_too_high_or_no_number_is_refused(team):
    await team["ops"].pause("team")
    job = await team["ann"].submit(JOB | {"queue": "team"})
    with pytest.raises(InvalidInput, match="`maxPriority` of the queue team, which is 10"):
        await team["ops"].set_priority(job.id, 11)
    for body in ({}, {"priority": "high"}, {"priority": 1.5}, {"priority": 1, "queue": "own"}):
        assert (await problem(team.request("ann", "PATCH", f"/v1/jobs/{job.id}", json=body)))[
            0
        ] == 422
    assert (await team["ann"].set_priority(job.id, 0)).actions == ()
