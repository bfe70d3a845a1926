"""A replay and a real server do the same with each slot of a schedule whose jobs are too slow."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from simulator.replay import Phase
from tests.orchestrator.workloads.schedules import entry, replayed
from tests.support.clocks import SkippingClock, now
from tests.support.servers import eventually, reaches, server_and_client

CLUSTER = Path(__file__).parents[3] / "examples/nightly/cluster.yaml"
START, HOURS, JOB_HOURS = datetime(2100, 1, 1, tzinfo=UTC), 6, 2.4


async def on_a_server(folder, job):
    """Return each slot's fate. The server's clock jumps, and the test ends jobs when it is time."""
    clock = SkippingClock(seconds=(START - now()).total_seconds() - 1800)
    config = {"backend": "simulated"}
    fates, unfinished, began = [], [], 0
    async with server_and_client(folder, config, clock, snapshot=CLUSTER, job_seconds=3600) as (
        _,
        client,
    ):

        async def new_slots():
            return [it async for it in client.slots("etl")][::-1][len(fates) :]

        await client.apply_schedule(job)
        for hour in range(HOURS):
            if unfinished and began + JOB_HOURS < hour:
                await client.cancel(unfinished[0][1])
                await reaches(client, unfinished.pop(0)[1], "cancelled")
                began += JOB_HOURS
            if unfinished:
                await reaches(client, unfinished[0][1], "running")
            clock.skip(seconds=(START + timedelta(hours=hour) - clock.now()).total_seconds())
            (slot,) = await eventually(new_slots)
            fates.append(slot.outcome)
            if unfinished and job["schedule"]["overlap"] == "replace":
                earlier, job_id = unfinished.pop()
                await reaches(client, job_id, "cancelled")
                fates[earlier] = "replaced"
            if slot.job_id:
                began = began if unfinished else hour
                unfinished.append((hour, slot.job_id))
    return fates


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace"])
async def test_the_same_slots_run_and_are_skipped(tmp_path, overlap):
    slow = entry("etl", "@hourly", f"{JOB_HOURS}h", overlap=overlap, catchUp="latest")
    result, _ = replayed(slow, start=START.isoformat(), length=f"{HOURS}h")
    fates = {it.at: "skipped" for it in result.skipped}
    for job in result.jobs:
        fates[job.submitted] = "replaced" if job.outcome.phase is Phase.REPLACED else "run"
    assert len(set(fates.values())) == 2
    assert [fates[at] for at in sorted(fates)] == await on_a_server(tmp_path, slow["job"])
