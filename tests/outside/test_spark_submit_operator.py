"""Airflow's real SparkSubmitOperator runs real Spark jobs, set up as the manual says."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.artifacts import write_files
from tests.support.manual import BLOCKS
from tests.support.servers import eventually, log_matching, log_of, server
from tests.support.shared import ROOT

pytestmark = pytest.mark.timeout(600)

PROGRAMS = Path(sys.executable).parent
JOB = """
import os, sys, threading
from greeting import HELLO

print(HELLO, os.environ["DAY"], *sys.argv[1:], flush=True)
if sys.argv[1] == "hangs":
    threading.Event().wait()
sys.exit(3 if sys.argv[1] == "fails" else 0)
"""
CONNECTIONS = {
    "AIRFLOW_CONN_KUBERNETES": {
        "host": "k8s://https://kubernetes.invalid",
        "extra": {"deploy-mode": "cluster", "namespace": "etl", "spark-binary": "spark3-submit"},
    },
    "AIRFLOW_CONN_YARN": {"host": "yarn", "extra": {"queue": "root.default"}},
    "AIRFLOW_CONN_SPARK_DEFAULT": {"host": "yarn"},
}


async def start_airflow(*command, client, folder):
    (folder / "spark3-submit").symlink_to(PROGRAMS / "berth-spark-submit")
    env = {name: json.dumps({"conn_type": "spark", **it}) for name, it in CONNECTIONS.items()}
    env["PATH"] = os.pathsep.join(map(str, (folder, PROGRAMS, os.environ["PATH"])))
    env |= {"AIRFLOW_HOME": str(folder / "airflow"), "BERTH_SERVER": client.server}
    env["KUBECONFIG"] = os.devnull
    return await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=os.environ | env, stdin=subprocess.PIPE
    )


async def test_a_task_succeeds_fails_or_is_killed_with_its_job(python, tmp_path):
    write_files(tmp_path, {"app/job.py": JOB, "lib/greeting.py": "HELLO = 'hello'"})
    script = Path(__file__).parent / "with_spark_submit_operator.py"
    async with server(tmp_path / "data") as client:
        airflow = await start_airflow(python, script, client=client, folder=tmp_path)

        async def ids_once_submitted():
            assert airflow.returncode is None
            ids = {job.name: job.id async for job in client.jobs()}
            return len(ids) == 3 and ids

        try:
            ids = await eventually(ids_once_submitted, seconds=180)
            await log_matching(client, ids["hangs"], "hello monday hangs")
        finally:
            await airflow.communicate(b"kill\n")
        states = {name: (await client.wait(job_id)).state for name, job_id in ids.items()}
        assert "hello monday succeeds --help" in await log_of(client, ids["succeeds"])

    assert states == {"succeeds": "succeeded", "fails": "failed", "hangs": "cancelled"}
    errors = json.loads((tmp_path / "errors.json").read_text())
    assert errors["succeeds"] is None
    assert "Error code is: 3. Kubernetes spark exit code is: 3" in errors["fails"]
    assert "hello monday fails" in errors["fails"]
    assert "Error code is: -9" in errors["hangs"]


@pytest.mark.parametrize(
    "block",
    [each for each in BLOCKS if each.language == "python" and "SparkSubmitOperator" in each.text],
    ids=str,
)
async def test_the_manuals_operator_runs_a_job(block, python, tmp_path):
    cluster = ROOT / "examples/deadlock/cluster.yaml"
    options = {"snapshot": cluster, "job_seconds": 0}
    async with server(tmp_path / "data", {"backend": "simulated"}, **options) as client:
        script = f"{block.text}\netl.execute({{}})"
        airflow = await start_airflow(python, "-c", script, client=client, folder=tmp_path)
        assert await airflow.wait() == 0
        assert [(job.name, job.state) async for job in client.jobs()] == [("etl", "succeeded")]
