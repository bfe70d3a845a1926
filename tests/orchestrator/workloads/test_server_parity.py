"""A replay and a real server do the same with a schedule's slots, and choose the same clusters."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from orchestrator.workloads import load_snapshots, read_workload, run_workload
from simulator.replay import Phase
from tests.orchestrator.workloads.schedules import entry, replayed
from tests.support.clocks import SkippingClock, now
from tests.support.servers import config_of, eventually, reaches, server, server_and_client

CLUSTER = Path(__file__).parents[3] / "examples/nightly/cluster.yaml"
TWO_CLUSTERS = CLUSTER.parents[1] / "two-clusters"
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


async def test_jobs_go_to_the_same_clusters_for_the_same_reasons(tmp_path):
    content = yaml.safe_load((TWO_CLUSTERS / "berth.yaml").read_text())
    for own in content["clusters"].values():
        own["snapshot"] = str(TWO_CLUSTERS / own["snapshot"])
    content["clusters"]["west"]["defaults"] = {"executor": {"instances": 1}}
    changes = [{}, {"cluster": ["west"]}, {"interruptible": True}, {"queue": "billing"}, {}, {}]
    jobs = [{"main": "local:///a.py", "executor": {"cores": 2}, **it} for it in changes]

    config = config_of(**content)
    snapshots = load_snapshots(config, None)
    entries = [{"at": 60 * n, "duration": "1h", "job": job} for n, job in enumerate(jobs)]
    workload = read_workload(json.dumps({"jobs": entries}).encode(), "load", config, snapshots)
    result = run_workload(workload, config, snapshots, "gang")
    in_replay = [(it.cluster, it.detail) for job in result.jobs for it in job.dispatches]

    live = []
    async with server(tmp_path, content, job_seconds=3600) as client:
        for job in jobs:
            job_id = (await client.submit(job)).id
            await reaches(client, job_id, "running")
            (attempt,) = (await client.get(job_id)).attempts
            live.append((attempt.cluster, attempt.cluster_choice))
    assert {name for name, _ in live} == {"east", "west"}
    assert in_replay == live
