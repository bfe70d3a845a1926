import asyncio
import io

import pytest

from orchestrator import Client, ClusterStatus, Conflict, Unavailable
from tests.support.kubeconfigs import content_of, write
from tests.support.ports import reserve_port
from tests.support.servers import eventually, reaches
from tests.support.specs import MAIN


@pytest.fixture
async def berth(simulated, snapshot, monkeypatch):
    clusters = {name: {"snapshot": str(snapshot)} for name in ("east", "west")}
    async with simulated(10**6, clusters=clusters, queues={"etl": {"clusters": "west"}}) as client:
        monkeypatch.setenv("BERTH_SERVER", client.server)
        yield client


async def running_on_west(berth):
    job = await berth.submit({"main": MAIN, "queue": "etl"})
    await reaches(berth, job.id, "running")
    return job.id


async def rows(call, *arguments):
    return [line.split() for line in (await call(*arguments)).out.splitlines()]


async def test_jobs_events_and_queues_name_their_clusters(call, berth):
    job_id = await running_on_west(berth)
    _, east, west = await rows(call, "cluster", "list")
    assert east[:7] == ["east", "ready", "simulated", "0", "2", "-", "cpu=0/16"]
    assert (west[3], west[6] != east[6]) == ("1", True)
    assert [row[-1] for row in await rows(call, "list")] == ["CLUSTER", "west"]
    assert [row[-1] for row in await rows(call, "queue", "list")] == ["CLUSTERS", "-", "west"]
    assert ["cluster", "west"] in await rows(call, "status", job_id)
    assert (await berth.nodes(cluster="west"))["cluster"] == "west"
    why = (await berth.cancel(job_id)).attempts[0].cluster_choice
    assert f"main starting on west\n  {why}\n" in (await call("watch", job_id)).err


async def test_a_drain_waits_through_an_outage_for_the_last_job(call, berth, monkeypatch):
    job_id = await running_on_west(berth)
    late = await call("cluster", "drain", "west", "--wait", "--timeout", "0s")
    assert (late.status, late.out) == (1, "")
    assert f"west still has 1 live job: {job_id}" in late.err
    assert (await call("cluster", "drain", "west", "--timeout", "1m")).status == 2

    list_clusters, polls = Client.clusters, []

    async def stand_in_for_a_restart(client):
        polls.append(client)
        if len(polls) == 1:
            raise Unavailable("The server restarts.", remedy="Wait.")
        return await list_clusters(client)

    monkeypatch.setattr(Client, "clusters", stand_in_for_a_restart)
    draining = asyncio.create_task(call("cluster", "drain", "west", "--wait", "-o", "json"))
    await eventually(lambda: polls)
    await berth.cancel(job_id)
    drained = await draining
    assert (drained.status, drained.objects[0]["state"]) == (0, "drained")
    assert drained.err.count(f"Waiting for west, which has 1 live job: {job_id}.") == 1
    assert (await rows(call, "cluster", "resume", "west"))[1][:2] == ["west", "ready"]


async def test_a_resume_ends_the_wait_for_a_drain(berth):
    async def is_draining():
        return (await berth.clusters())[1].state == "draining"

    await running_on_west(berth)
    draining = asyncio.create_task(berth.drain("west", wait=True))
    await eventually(is_draining)
    await berth.resume_cluster("west")
    with pytest.raises(Conflict, match="west was resumed"):
        await draining


async def test_declare_lost_asks_first(call, simulated, snapshot, tmp_path, monkeypatch):
    closed = content_of("east", {"server": f"https://127.0.0.1:{reserve_port()}"}, {"token": "a"})
    east = {"kubeconfig": write(tmp_path / "east", closed)}

    async def answered(text, name):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
        return await call("--server", berth.server, "cluster", "declare-lost", name)

    async def stand_in_with_jobs(_):
        fields = {"state": "unreachable", "reachable": False, "running": 21, "jobs": ["j1"]}
        return [ClusterStatus(name="east", backend="direct", **fields)]

    async with simulated(clusters={"east": east, "lab": {"snapshot": str(snapshot)}}) as berth:
        assert "answers, so it is not lost" in (await answered(b"y\n", "lab")).err
        assert "Did you mean `east`?" in (await answered(b"y\n", "eastt")).err
        assert "Add --yes" in (await answered(b"", "east")).err
        with monkeypatch.context() as patch:
            patch.setattr(Client, "clusters", stand_in_with_jobs)
            refused = await answered(b"n\n", "east")
        assert (refused.status, "21 live jobs: j1 and 20 more" in refused.err) == (1, True)
        assert "run twice" in refused.err
        assert (await berth.clusters())[0].state == "unreachable"
        assert (await answered(b"y\n", "east")).out.splitlines()[1].split()[:2] == ["east", "lost"]
