from tests.orchestrator.api.autoscaled import AUTOSCALED, EMPTY_POOL
from tests.support.servers import get_json, reaches, server
from tests.support.specs import MAIN, node, write_snapshot


async def test_nodes_come_with_their_taints_and_what_pods_request(simulated, tmp_path):
    taint = {"key": "gpu", "value": "", "effect": "NoSchedule"}
    cordoned = node("a", taints=[taint])
    cordoned["spec"]["unschedulable"] = True
    cluster = write_snapshot(tmp_path / "c.yaml", node("b", cpu="7500m", memory="8Gi"), cordoned)
    async with simulated(job_seconds=600, cluster=cluster) as client:
        job = await client.submit({"main": MAIN, "driver": {"coreRequest": "250m"}})
        await reaches(client, job.id, "running")
        a, b = (await get_json(client, "/v1/nodes"))[1]["items"]
    assert (a["taints"], a["cordoned"], a["requested"]["cpu"]) == ([taint], True, 0)
    assert b["allocatable"] == {"cpu": 7.5, "memory": 8 * 2**30, "pods": 110}
    assert b["requested"] == {"cpu": 0.25, "memory": 1433 * 2**20, "pods": 1}


async def test_pools_come_with_their_nodes_limits_and_what_berth_cannot_see(simulated, tmp_path):
    cluster = write_snapshot(tmp_path / "c.yaml", *AUTOSCALED)
    async with simulated(cluster=cluster, nodePools=[EMPTY_POOL]) as client:
        answer = await client.nodes()
    assert {it["name"]: it["pool"] for it in answer["items"]} == {
        "a": "batch",
        "b": None,
        "k": "spark",
    }
    batch, empty, spark = (it for it in answer["pools"] if it["name"] != "odd")
    assert (batch["kind"], batch["nodes"]) == ("node group", ["a"])
    assert (batch["limits"], batch["used"]) == ({"nodes": 4}, {"nodes": 1})
    assert "back" in batch["problem"]
    assert (empty["kind"], empty["nodes"], empty["problem"]) == ("nodePools", [], None)
    assert (empty["labels"]["pool"], empty["taints"]) == ("gpu", EMPTY_POOL["taints"])
    assert (spark["kind"], spark["nodes"]) == ("Karpenter", ["k"])
    assert spark["limits"] == {"cpu": 100, "memory": 1000 * 2**30}
    assert spark["used"] == {"cpu": 4, "memory": 64 * 2**30}
    assert answer["unseen"] == {"StorageClass": "forbidden"}
    assert ["odd" in note for note in answer["unreadable"]] == [True]


async def test_with_no_cluster_there_are_no_nodes_and_a_reason(tmp_path):
    async with server(tmp_path) as client:
        status, answer = await get_json(client, "/v1/nodes")
    assert (status, answer["items"], answer["reason"]["code"]) == (200, [], "no_cluster")
