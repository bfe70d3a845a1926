import aiohttp

from tests.support.servers import reaches, server
from tests.support.specs import MAIN, node, pod_spec, write_snapshot


async def get(client, path):
    async with aiohttp.request("GET", client.server + path) as response:
        return response.status, await response.json()


async def test_a_config_is_the_launched_attempts_and_says_when_it_no_longer_is(simulated):
    queues = {"etl": {"defaults": {"retries": 3}}}
    async with simulated(queues=queues) as client:
        job = await client.submit({"main": MAIN, "queue": "etl", "args": ["--day", "1"]})
        await client.wait(job.id)
        _, config = await get(client, path := f"/v1/jobs/{job.id}/config")
    values = {each["path"]: (each["value"], each["source"]) for each in config["values"]}
    assert values["retries"] == (3, "queues.etl.defaults")
    assert values["args"] == (["--day", "1"], "job")
    assert values["driver.metadata.labels.berth.dev/job-id"] == (job.id, "berth")
    assert config["podsDiffer"] is False

    async with simulated(queues=queues, defaults=pod_spec(schedulerName="other")) as client:
        assert (await get(client, path))[1]["podsDiffer"] is True
    async with simulated() as client:
        status, problem = await get(client, path)
    assert (status, problem["code"]) == (409, "config_changed")


async def test_nodes_come_with_their_taints_and_what_pods_request(simulated, tmp_path):
    taint = {"key": "gpu", "value": "", "effect": "NoSchedule"}
    cordoned = node("a", taints=[taint])
    cordoned["spec"]["unschedulable"] = True
    cluster = write_snapshot(tmp_path / "c.yaml", node("b", cpu="7500m", memory="8Gi"), cordoned)
    async with simulated(job_seconds=600, cluster=cluster) as client:
        job = await client.submit({"main": MAIN, "driver": {"coreRequest": "250m"}})
        await reaches(client, job.id, "running")
        a, b = (await get(client, "/v1/nodes"))[1]["items"]
    assert (a["taints"], a["cordoned"], a["requested"]["cpu"]) == ([taint], True, 0)
    assert b["allocatable"] == {"cpu": 7.5, "memory": 8 * 2**30, "pods": 110}
    assert b["requested"] == {"cpu": 0.25, "memory": 1433 * 2**20, "pods": 1}


async def test_with_no_cluster_there_are_no_nodes_and_a_reason(tmp_path):
    async with server(tmp_path) as client:
        status, answer = await get(client, "/v1/nodes")
    assert (status, answer["items"], answer["reason"]["code"]) == (200, [], "no_cluster")
