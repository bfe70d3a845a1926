"""The config's instance types reach every way of asking, on a cluster that has no nodes yet."""

import json

import pytest

from orchestrator.check import check_files, load_cluster, make_plan, place_plan
from orchestrator.errors import BerthError
from orchestrator.spec import read_config, read_jobs
from tests.support.servers import config_of, server_and_client
from tests.support.specs import MAIN

JOB = {"main": MAIN, "image": "spark", "executor": {"cores": 6}}
POOL = {
    "apiVersion": "karpenter.sh/v1",
    "kind": "NodePool",
    "metadata": {"name": "batch"},
    "spec": {"template": {"spec": {"nodeClassRef": {"group": "example.com", "kind": "Class"}}}},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]},
}


def write_types(file, cpu):
    file.write_text(json.dumps([{"name": "only", "capacity": {"cpu": cpu, "memory": "64Gi"}}]))
    return str(file)


@pytest.fixture
def cluster(tmp_path):
    (file := tmp_path / "cluster.json").write_text(json.dumps(POOL))
    return file


@pytest.mark.parametrize(("cpu", "verdict"), [(8, "scale-up"), (4, "never")])
async def test_checks_and_replay_use_them(call, tmp_path, cluster, cpu, verdict):
    write_types(tmp_path / "types.json", cpu)
    (config := tmp_path / "berth.yaml").write_text("instanceTypes: types.json")
    (job := tmp_path / "job.json").write_text(json.dumps(JOB))
    assert check_files(job, cluster=cluster).verdict == "unknown"
    assert check_files(job, cluster=cluster, config=config).verdict == verdict

    platform = read_config(config.read_bytes(), str(config)).config
    plan = make_plan(platform, read_jobs(job.read_bytes()).documents[0].job)
    assert place_plan(platform, plan, load_cluster(cluster)).verdict == verdict

    flags = "--cluster", cluster, "--config", config, "-o", "json"
    assert (await call("check", job, *flags)).objects[0]["verdict"] == verdict
    (workload := tmp_path / "workload.json").write_text(
        json.dumps({"jobs": [{"job": JOB, "duration": "1m"}]})
    )
    assert (await call("simulate", workload, *flags)).status == int(verdict == "never")


async def test_a_server_uses_those_of_the_config_in_force(tmp_path, cluster):
    def config(cpu):
        return {"backend": "simulated", "instanceTypes": write_types(tmp_path / "types.json", cpu)}

    serving = server_and_client(tmp_path / "data", config(8), snapshot=cluster, job_seconds=0.05)
    async with serving as (server, client):
        assert (await client.check(JOB))["newNodes"][0]["instanceType"] == "only"
        await server.replace_config(config_of(**config(4)))
        with pytest.raises(BerthError, match="can never run"):
            await client.submit(JOB)
        await server.replace_config(config_of(**config(8)))
        assert (await client.wait((await client.submit(JOB)).id)).state == "succeeded"
