from datetime import timedelta

import pytest

from orchestrator import Forbidden, InvalidInput, NotFound
from orchestrator.access.identity import Grant
from orchestrator.store import Store
from tests.orchestrator.api.requests import YAML, answer, problem
from tests.support.schedules import at, clock_at, outcomes, scheduled, skip_to, slots_up_to
from tests.support.servers import eventually
from tests.support.specs import MAIN
from tests.support.teams import team_server


@pytest.fixture
def clock():
    return clock_at("00:30")


@pytest.fixture
async def team(tmp_path, snapshot, clock):
    async with team_server(tmp_path, snapshot, clock) as team:
        yield team


async def slot_at(team, clock, time, user="ops"):
    skip_to(clock, time)
    return (await slots_up_to(team[user], time))[-1]


async def test_the_routes_take_a_job_file_and_page_through_schedules_and_slots(team, clock):
    file = f"main: {MAIN}\nschedule: {{cron: '@every 10m', timeZone: Europe/Paris}}"
    for name, expected in ("a%2F%7Bb%7D%20%C3%A9", 201), ("etl", 201), ("etl", 200):
        request = team.request("ann", "PUT", f"/v1/schedules/{name}", data=file, headers=YAML)
        status, schedule = await answer(request)
        assert (status, schedule["nextSlots"][0]) == (expected, "2026-06-01T00:40:00Z")
    _, page = await answer(team.request("wall", "GET", "/v1/schedules?limit=1"))
    assert ([it["name"] for it in page["items"]], page["next"]) == (["a/{b} é"], "a/{b} é")
    assert [it.name async for it in team["wall"].schedules()] == ["a/{b} é", "etl"]

    await slot_at(team, clock, "01:00")
    _, page = await answer(team.request("wall", "GET", "/v1/schedules/etl/slots?limit=2"))
    assert [(it["slot"][11:], it["outcome"], it["jobId"]) for it in page["items"]] == [
        ("01:00:00Z", "skipped", None),
        ("00:50:00Z", "skipped", None),
    ]
    path = f"/v1/schedules/etl/slots?cursor={page['next']}"
    _, rest = await answer(team.request("wall", "GET", path))
    assert ([it["outcome"] for it in rest["items"]], rest["next"]) == (["run"], None)
    assert (await problem(team.request("ann", "GET", "/v1/schedules/etl?limit=1")))[0] == 400


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ({"schedule": None}, "This job has no schedule"),
        ({"name": "other"}, "is for the schedule 'etl'"),
        ({"queue": "teem"}, "Did you mean `team`?"),
        ({"main": "loose.py"}, "the job has none"),
        ({"executor": {"cores": 64}}, "cpu"),
        ({"args": ["{slot-1x}"]}, "is not a placeholder"),
    ],
)
async def test_apply_refuses_what_a_submission_would_and_keeps_the_old_one(team, job, said):
    await team.reload(placement="enforce")
    before = await team["ann"].apply_schedule(scheduled("@daily"))
    status, body = await problem(
        team.request("ann", "PUT", "/v1/schedules/etl", json=scheduled(job=job))
    )
    assert (status, said in body["message"] + body["remedy"]) == (422, True), body
    assert await team["ann"].schedule("etl") == before


async def test_a_schedule_is_not_submitted_but_can_be_checked(team):
    with pytest.raises(InvalidInput, match="This is a schedule"):
        await team["ann"].submit(scheduled())
    assert (await team["ann"].check(scheduled()))["verdict"] == "fits"
    assert (await team["ann"].apply_schedule(scheduled(), dry_run=True)).next_slots[0] == at(
        "01:00"
    )
    assert [it async for it in team["ann"].schedules()] == []


@pytest.mark.parametrize("user", ["eve", "wall"])
async def test_only_those_who_may_steer_its_jobs_may_steer_it(team, user):
    before, other = await team["ann"].apply_schedule(scheduled(job={"queue": "own"})), team[user]
    for call in (other.pause_schedule, other.run_schedule, other.delete_schedule):
        with pytest.raises(Forbidden):
            await call("etl")
    with pytest.raises(Forbidden):
        await other.backfill("etl", "2026-05-01", "2026-05-01")
    with pytest.raises(Forbidden):
        await other.apply_schedule(scheduled())
    assert await other.schedule("etl") == before


async def test_whoever_edits_it_lends_it_their_rights_and_not_the_other_way(team, clock):
    await team["ops"].apply_schedule(scheduled(job={"queue": "team"}))
    assert (await team["bob"].get((await team["bob"].run_schedule("etl")).job_id)).user == "ops"
    edited = await team["bob"].apply_schedule(scheduled(job={"queue": "team"}, overlap="allow"))
    assert edited.warnings[-1] == "It was ops's, and its jobs now run with bob's rights."
    assert (await team["bob"].get((await slot_at(team, clock, "01:00")).job_id)).user == "bob"


async def test_it_runs_with_the_rights_that_its_owner_has_now(team, clock):
    await team["ann"].apply_schedule(scheduled(job={"queue": "own"}, overlap="allow"))
    async with Store.open(team.database, as_server=False, clock=clock) as store:
        await store.tokens.revoke("ann")
        await slot_at(team, clock, "01:00")
        await store.tokens.create(Grant(user="ann", role="submitter", queues=("team",)))
        await slot_at(team, clock, "02:00")
        await store.tokens.create(
            Grant(user="ann", role="submitter"), clock.now() + timedelta(hours=1.5)
        )
        await store.tokens.create(Grant(user="ann", role="viewer"))
        await slot_at(team, clock, "03:00")
        await slot_at(team, clock, "04:00")
    slots = await slots_up_to(team["ops"], "04:00")
    assert outcomes(slots) == [
        *("01:00 missed no_owner", "02:00 missed forbidden", "03:00 run", "04:00 missed forbidden")
    ]
    assert "may not use the queue own" in slots[1].reason.message


async def test_why_its_job_was_refused_is_private_and_a_mended_config_is_enough(team, clock):
    await team["ann"].apply_schedule(scheduled(job={"queue": "own"}))
    await team.reload(queues={"team": {}})
    own, others = [await slot_at(team, clock, "01:00", user) for user in ("ann", "wall")]
    assert (own.outcome, own.reason.code) == ("missed", "unknown_queue")
    assert "'own'" in own.reason.message or "`own`" in own.reason.message
    assert others.reason.message.endswith("Its owner and admins can read why.")
    await team.reload()
    assert (await slot_at(team, clock, "02:00")).outcome == "run"


async def test_a_slot_waits_for_nodes_that_have_gone_and_runs_when_they_are_back(team, clock):
    pools = [{"name": "large", "maxNodes": 2, "allocatable": {"cpu": "64", "memory": "256Gi"}}]
    await team.reload(placement="enforce", nodePools=pools)
    await team["ann"].apply_schedule(scheduled(job={"executor": {"cores": 32}}))
    await team.reload(placement="enforce")
    skip_to(clock, "01:00")

    async def obstacle():
        return (await team["wall"].schedule("etl")).reason

    assert (await eventually(obstacle)).message.endswith("could take the job's pods.")
    await team.reload(placement="enforce", nodePools=pools)
    clock.skip(minutes=5)
    assert outcomes(await slots_up_to(team["ann"], "01:00")) == ["01:00 run"]


async def test_a_schedule_that_is_made_again_starts_afresh_and_spares_others_jobs(team, clock):
    await team["ann"].apply_schedule(scheduled(job={"queue": "own"}))
    left = (await slot_at(team, clock, "01:00")).job_id
    assert (await team["ann"].delete_schedule("etl")).recent_slots[0].job_id == left
    with pytest.raises(NotFound):
        await team["ann"].schedule("etl")
    assert (await team["eve"].apply_schedule(scheduled(overlap="replace"))).recent_slots == ()
    await slot_at(team, clock, "02:00")
    assert not (await team["ann"].get(left)).cancel_requested
