"""Who may use each route that finds or steers jobs, queues and clusters."""

import asyncio
from datetime import timedelta

import aiohttp
import pytest

from orchestrator import BerthError, Client
from orchestrator.access.identity import Grant
from orchestrator.store import Store
from tests.orchestrator.api.requests import answer
from tests.support.clocks import SkippingClock
from tests.support.servers import reaches
from tests.support.specs import MAIN
from tests.support.teams import team_server

EVERYONE = {"ann", "bob", "eve", "wall", "ops"}


@pytest.mark.parametrize(
    ("queue", "may_steer"), [("own", {"ann", "ops"}), ("team", {"ann", "bob", "ops"})]
)
async def test_each_route_of_a_job_answers_just_those_who_may_use_it(team, queue, may_steer):
    await team["ops"].pause(queue)
    routes = {
        ("GET", ""): (200, EVERYONE),
        ("GET", "/logs"): (200, may_steer),
        ("GET", "/config"): (200, may_steer),
        ("PATCH", ""): (200, may_steer),
        ("POST", "/rerun"): (201, may_steer),
        ("POST", "/release"): (200, may_steer),
        ("POST", "/cancel"): (200, may_steer),
    }
    for user in (*EVERYONE, None):
        job = await team["ann"].submit({"main": MAIN, "queue": queue, "args": ["private"]})
        for (method, suffix), (status, allowed) in routes.items():
            body = {"json": {"priority": 1}} if method == "PATCH" else {}
            async with team.request(user, method, f"/v1/jobs/{job.id}{suffix}", **body) as response:
                expected = status if user in allowed else 403 if user else 401
                assert response.status == expected, (user, method, suffix)
        after = await team["ops"].get(job.id)
        steps = ["priority", "rerun", "cancel"] if user in may_steer else []
        assert [(it.type, it.user) for it in after.actions] == [(step, user) for step in steps]
        if user:
            listed = [it async for it in team[user].jobs() if it.id == job.id]
            shown = {it.args for it in (*listed, await team[user].get(job.id))}
            assert shown == {("private",) if user in may_steer else None}


async def test_anyone_may_see_the_queues_and_only_admins_pause_them(team):
    for user in (*EVERYONE, None):
        for method, path, allowed in (
            ("GET", "/v1/queues", EVERYONE),
            ("GET", "/v1/whoami", EVERYONE),
            ("POST", "/v1/queues/team/pause", {"ops"}),
            ("POST", "/v1/queues/team/resume", {"ops"}),
        ):
            status, _ = await answer(team.request(user, method, path))
            assert status == (200 if user in allowed else 403 if user else 401), (user, path)
    (queue,) = (it for it in await team["wall"].queues() if it.actions)
    assert [(it.type, it.user) for it in queue.actions] == [("pause", "ops"), ("resume", "ops")]
    _, bob = await answer(team.request("bob", "GET", "/v1/whoami"))
    assert (bob["user"], bob["role"], bob["sharedQueues"]) == ("bob", "submitter", ["team"])
    assert bob["clusters"] == []


async def test_anyone_may_see_the_clusters_and_only_admins_steer_them(team):
    for user in (*EVERYONE, None):
        for method, path, good, allowed in (
            ("GET", "/v1/clusters", 200, EVERYONE),
            ("GET", "/v1/nodes?cluster=default", 200, EVERYONE),
            ("POST", "/v1/clusters/default/drain", 200, {"ops"}),
            ("POST", "/v1/clusters/default/declare-lost", 409, {"ops"}),  # It answers.
            ("POST", "/v1/clusters/default/resume", 200, {"ops"}),
        ):
            status, _ = await answer(team.request(user, method, path))
            assert status == (good if user in allowed else 403 if user else 401), (user, path)
    (cluster,) = await team["wall"].clusters()
    assert [(it.type, it.user) for it in cluster.actions] == [("drain", "ops"), ("resume", "ops")]


async def test_a_cancel_by_filter_passes_over_the_jobs_that_are_not_the_caller_s(team):
    ids = {}
    for user, queue in (("ann", "own"), ("ann", "team"), ("bob", "own"), ("eve", "own")):
        await team["ops"].pause(queue)
        ids[(await team[user].submit({"main": MAIN, "queue": queue})).id] = f"{user} {queue}"
    path = "/v1/jobs/cancel?name=main"
    assert (await answer(team.request(None, "POST", path)))[0] == 401
    assert (await answer(team.request("wall", "POST", path)))[0] == 403
    _, page = await answer(team.request("bob", "POST", path))
    assert ([ids[it["id"]] for it in page["items"]], page["skipped"]) == (
        ["bob own", "ann team"],
        2,
    )
    rest = await team["ops"].cancel_matching(name="main")
    assert [ids[job.id] for job in rest] == ["eve own", "ann own"]
    assert rest[0].reason.message == "The job was cancelled by ops."


async def test_a_reload_that_ends_shared_access_ends_a_teammate_s_open_log(team):
    job = await team["ann"].submit({"main": MAIN, "queue": "team"})
    await reaches(team["ann"], job.id, "running")
    async with team.request("bob", "GET", f"/v1/jobs/{job.id}/logs?follow=1") as response:
        assert response.status == 200
        await team.reload(queues={"own": {}, "team": {}})
        await team["ann"].cancel(job.id)  # A simulated driver prints as it ends.
        with pytest.raises(aiohttp.ClientPayloadError):
            await response.read()
    assert (await team["bob"].get(job.id)).args is None


async def test_a_token_stops_working_when_it_expires_and_its_job_runs_on(tmp_path, snapshot):
    async with team_server(tmp_path, snapshot, clock := SkippingClock()) as team:
        async with Store.open(team.database, as_server=False) as store:
            expiry = clock.now() + timedelta(hours=1)
            _, secret = await store.tokens.create(Grant(user="temp", role="submitter"), expiry)
        async with Client(team["ops"].server, token=secret) as temp:
            await team["ops"].pause("default")
            job = await temp.submit({"main": MAIN})
            following = temp.events(job.id)
            await anext(following)
            clock.skip(hours=1)
            await team["ops"].resume("default")
            for call in (temp.get(job.id), drain(following)):
                with pytest.raises(BerthError, match="expired at") as refusal:
                    await asyncio.wait_for(call, 60)
                assert (refusal.value.status, refusal.value.code) == (401, "token_expired")
        await reaches(team["ops"], job.id, "running")


async def drain(events):
    async for event in events:
        assert event.state == "queued"
