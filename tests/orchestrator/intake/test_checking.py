"""A server whose checks are bounded, on the `simulated` backend."""

import asyncio
import contextlib
import math

import aiohttp
import pytest

from orchestrator import BerthError, TooMany
from orchestrator.client import base
from orchestrator.clusters import check_pool, view
from orchestrator.scheduler import hold_reasons, holds, stall_explainer
from tests.simulator.objects import pod
from tests.support.checks import occupied
from tests.support.servers import (
    config_of,
    event_where,
    eventually,
    reaches,
    reason_with,
    scrape,
    server_and_client,
)
from tests.support.specs import MAIN, node, write_snapshot

SMALL = {"main": MAIN, "executor": {"instances": 1}}
LARGE = {"main": MAIN, "executor": {"instances": 1500}}
HOPELESS = {"main": MAIN, "executor": {"instances": 1500, "minInstances": 1500}}
WAITING = ("berth_checks_waiting", "large")


@pytest.fixture
def berth(tmp_path, monkeypatch):
    """Starts a server on one node of 16 cpu, and yields it, a client and its view."""
    for module in (hold_reasons, stall_explainer):
        monkeypatch.setattr(module, "SETTLE_SECONDS", 0.01)
    options = {"snapshot": write_snapshot(tmp_path / "cluster.yaml", node("a", cpu=16))}

    @contextlib.asynccontextmanager
    async def start(**config):
        config = {"backend": "simulated", **config}
        async with server_and_client(tmp_path, config, job_seconds=3600, **options) as both:
            yield *both, both[0]._platform.get().targets["default"].view

    return start


@pytest.fixture
def one_may_wait(monkeypatch):
    monkeypatch.setitem(check_pool.LANES, "large", (1, math.inf))


async def until_waiting(client, count):
    async def is_so():
        return (await scrape(client))[WAITING] == count

    await eventually(is_so)


async def post(client, path, job):
    async with aiohttp.request("POST", client.server + path, json=job) as response:
        return response.status, response.headers.get("Retry-After"), await response.json()


@pytest.mark.usefixtures("one_may_wait")
async def test_the_bound_outlives_a_reload_and_spares_jobs_that_need_little(berth):
    async with berth() as (server, client, seen):
        async with occupied(seen.checks):
            waiting = asyncio.create_task(client.check(LARGE))
            await until_waiting(client, 1)
            await server.replace_config(config_of(backend="simulated", maxRunning=9))
            for path, job in (("/v1/check", LARGE), ("/v1/jobs", HOPELESS)):
                status, retry_after, problem = await post(client, path, job)
                assert (status, retry_after, problem["code"]) == (429, "1", "too_many_checks")
            assert (await scrape(client))["berth_checks_unanswered_total", "too_many_checks"] == 2

            await reaches(client, (await client.submit(SMALL)).id, "running")
            assert (await client.check(SMALL))["verdict"] == "fits"
            with pytest.raises(BerthError, match="can never run"):
                await client.submit({"main": MAIN, "executor": {"cores": 99}})
            await client.submit(LARGE)  # It can start with one executor.
        assert (await waiting)["verdict"] == "partial"


@pytest.mark.usefixtures("one_may_wait")
async def test_the_client_asks_again_for_a_while(berth, monkeypatch):
    async def was_refused():
        return (await scrape(client))["berth_checks_unanswered_total", "too_many_checks"] > 1

    monkeypatch.setattr(base, "backoff", lambda **_: iter(lambda: 0.01, None))
    async with berth() as (_, client, seen):
        async with occupied(seen.checks):
            waiting = asyncio.create_task(client.check(LARGE))
            await until_waiting(client, 1)
            with monkeypatch.context() as patch, pytest.raises(TooMany):  # noqa: PT012
                patch.setattr(base, "_BUSY_SECONDS", 0)
                await client.check(HOPELESS)
            patient = asyncio.create_task(client.check(HOPELESS))
            await eventually(was_refused)
        assert [(await it)["verdict"] for it in (waiting, patient)] == ["partial", "never"]


async def test_only_the_very_same_job_shares_a_check(berth, monkeypatch):
    checked, check_job, asked, run = [], view.check_job, [], check_pool.CheckPool.run

    def counted(config, job, *rest, **answers):
        checked.append(job.args)
        return check_job(config, job, *rest, **answers)

    monkeypatch.setattr(view, "check_job", counted)
    async with berth() as (_, client, seen):
        async with occupied(seen.checks):
            monkeypatch.setattr(
                seen.checks, "run", lambda *a, **k: asked.append(1) or run(seen.checks, *a, **k)
            )
            jobs = [LARGE | {"args": [text]} for text in "aaaab"]
            reports = asyncio.gather(*map(client.check, jobs))
            await eventually(lambda: len(asked) == len(jobs))
        assert {it["verdict"] for it in await reports} == {"partial"}
    assert sorted(checked) == [("a",), ("b",)]


async def test_a_check_whose_client_hangs_up_leaves_the_queue(berth):
    async with berth() as (_, client, seen), occupied(seen.checks):
        waiting = asyncio.create_task(client.check(LARGE))
        await until_waiting(client, 1)
        waiting.cancel()
        await until_waiting(client, 0)


async def test_a_hopeless_jobs_explanation_does_not_hold_up_admission(berth, monkeypatch):
    is_due, obstacle = asyncio.Event(), holds._obstacles
    monkeypatch.setattr(holds, "_obstacles", lambda hold: is_due.set() or obstacle(hold))
    async with berth(startTimeout="10ms", maxRunning=2) as (_, client, seen):
        seen.cluster.add(pod("tenant", 10, nodeName="a"))
        large = await client.submit(LARGE | {"driver": {"cores": 10}})
        await reason_with(client, large.id, "insufficient_resources")
        async with occupied(seen.checks):
            seen.cluster.add(node("a", cpu=9))
            seen.cluster.remove_pod("default", "tenant")
            seen.changes.notify()
            await is_due.wait()
            await reaches(client, (await client.submit(SMALL)).id, "starting")
            assert (await client.get(large.id)).state == "queued"
        failed = await client.wait(large.id)
    assert (failed.state, failed.reason.code) == ("failed", "insufficient_resources")


async def test_a_stall_is_stored_without_an_explanation_that_must_wait(berth, monkeypatch):
    monkeypatch.setattr(stall_explainer, "_FIRST_ANSWER_SECONDS", 0.01)
    async with berth(placement="off") as (_, client, seen):
        async with occupied(seen.checks):
            job = await client.submit(LARGE | {"driver": {"cores": 20}})
            assert "4 short" not in (await reason_with(client, job.id, "unschedulable")).message
        await event_where(client, job.id, lambda it: it.reason and "4 short" in it.reason.message)
