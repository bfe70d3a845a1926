"""Livy's real clients run real Spark jobs. They live in an environment of their own."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from orchestrator import Client
from tests.support.commands import berth
from tests.support.manual import BLOCKS
from tests.support.servers import server
from tests.support.shared import ROOT

pytestmark = pytest.mark.timeout(600)

SCRIPTS = Path(__file__).parent / "livy_clients"
JOB = """
import sys
from pyspark import SparkContext
from squares import square

for number in range(250):  # More than a page of Livy's.
    print("line", number)
count = int(sys.argv[1])
with SparkContext() as spark:
    print("sum", spark.range(count).map(square).sum(), "as", spark.sparkUser())
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "lib").mkdir()
    (module := tmp_path / "lib" / "squares.py").write_text("def square(n):\n    return n * n\n")
    (file := tmp_path / "job.py").write_text(JOB)
    return str(file), str(module)


@pytest.fixture
async def served(tmp_path):
    """Yield a client of a server on `local`, and the token that closes it."""
    data = tmp_path / "data"
    async with server(data, {"allow": ["local"]}) as anyone:
        token = (await berth("token", "create", "airflow", "--data-dir", data)).out.strip()
        async with Client(anyone.server, token=token) as client:
            yield client, token


def airflow_env(client, token, folder):
    host, _, port = client.server.removeprefix("http://").partition(":")
    connection = {"host": host, "port": int(port), "login": "anyone", "password": token}
    return {
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_LIVY_DEFAULT": json.dumps({"conn_type": "livy", **connection}),
    }


async def output_of(*command, cwd, **env):
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    return output


async def test_the_livy_package(python, files, served, tmp_path):
    client, token = served
    script = SCRIPTS / "with_livy.py"
    output = await output_of(python, script, client.server, token, *files, cwd=tmp_path)
    seen = json.loads(output.splitlines()[-1])
    assert "sum 328350 as alice" in seen.pop("log")
    assert seen == {"state": "success", "listed": True, "deleted": True}
    assert [job.state async for job in client.jobs()] == ["cancelled", "succeeded"]


async def test_airflows_operator_with_its_hook_and_its_trigger(python, files, served, tmp_path):
    client, token = served
    dag = SCRIPTS / "with_airflow.py"
    env = airflow_env(client, token, tmp_path) | {"AIRFLOW__CORE__DAGS_FOLDER": str(dag)}
    env["JOB_FILE"], env["JOB_MODULE"] = files
    await output_of(python, "-m", "airflow", "db", "migrate", cwd=tmp_path, **env)
    output = await output_of(python, dag, cwd=tmp_path, **env)

    states = json.loads((tmp_path / "states.json").read_text())
    successes = dict.fromkeys(("polling", "repeated", "deferred"), "success")
    assert states == successes | {"failing": "failed"}, output
    assert [job.state async for job in client.jobs()] == ["failed", "succeeded", "succeeded"]
    assert "line 249" in output
    assert "sum 328350" in output
    # The trigger reads only the first page, which has to say why the job failed.
    assert "failed. driver_failed: The driver exited with status 1: ValueError" in output


@pytest.mark.parametrize(
    "block",
    [each for each in BLOCKS if each.language == "python" and "LivyOperator" in each.text],
    ids=str,
)
async def test_the_manuals_operator_submits_a_batch(block, python, tmp_path):
    script = f"{block.text}\netl.hook.post_batch(**etl.spark_params)"
    cluster = ROOT / "examples/deadlock/cluster.yaml"
    async with server(tmp_path / "data", {"backend": "simulated"}, snapshot=cluster) as client:
        await output_of(python, "-c", script, cwd=tmp_path, **airflow_env(client, "", tmp_path))
        assert [job.name async for job in client.jobs()] == ["etl"]
