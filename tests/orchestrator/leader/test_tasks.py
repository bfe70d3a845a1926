"""A failing task of the leader's, as the server's operators see it."""

import asyncio
import contextlib
import sqlite3

import pytest

from orchestrator.leader import supervisor
from orchestrator.scheduler.admission import Admission
from tests.support.clocks import SkippingClock
from tests.support.servers import eventually, get_json, reaches, scrape
from tests.support.specs import MAIN


@pytest.fixture(autouse=True)
def quick_recovery(monkeypatch):
    monkeypatch.setattr(supervisor, "RECOVERY_SECONDS", 1)


async def readiness_once(client, condition):
    async def answer():
        found = await get_json(client, "/readyz")
        return condition(*found) and found

    return await eventually(answer)


async def test_retention_that_fails_shows_while_jobs_run_and_catches_up(simulated, tmp_path):
    def execute(sql):
        with contextlib.closing(sqlite3.connect(tmp_path / "data/berth.db")) as connection:
            connection.execute(sql)

    async with simulated(clock=(clock := SkippingClock())) as client:
        old = await client.wait((await client.submit({"main": MAIN})).id)
        trigger = "CREATE TRIGGER stop BEFORE DELETE ON jobs BEGIN SELECT RAISE(ABORT, 'no'); END"
        await asyncio.to_thread(execute, trigger)

        async def fails_a_month_later():
            clock.skip(days=31)
            return (await scrape(client))["berth_task_failures_total", "retention"]

        await eventually(fails_a_month_later)
        degraded = await readiness_once(client, lambda _, body: body["status"] != "ok")
        assert degraded == (200, {"status": "degraded", "failingTasks": ["retention"]})
        assert (await client.wait((await client.submit({"main": MAIN})).id)).state == "succeeded"
        await asyncio.to_thread(execute, "DROP TRIGGER stop")
        await readiness_once(client, lambda *answer: answer == (200, {"status": "ok"}))
        assert (await get_json(client, f"/v1/jobs/{old.id}"))[0] == 404


async def test_a_scheduler_that_fails_makes_the_server_unready_and_loses_no_job(
    simulated, monkeypatch
):
    async with simulated(job_seconds=600) as client:
        live = await client.submit({"main": MAIN})
        await reaches(client, live.id, "running")
        with monkeypatch.context() as patches:
            patches.setattr(Admission, "decide", lambda *_: 1 / 0)
            queued = await client.submit({"main": MAIN})
            _, problem = await readiness_once(client, lambda status, _: status == 503)
            assert (problem["code"], "scheduler" in problem["message"]) == ("task_failing", True)
            assert (await scrape(client))["berth_task_up", "scheduler"] == 0
            assert (await client.cancel(live.id)).state == "cancelled"
        await reaches(client, queued.id, "running")
        await readiness_once(client, lambda status, _: status == 200)
        assert len((await client.get(queued.id)).attempts) == 1
