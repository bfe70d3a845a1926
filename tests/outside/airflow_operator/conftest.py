"""One Airflow and a few Berth servers, on which all the selected cases run at the same time."""

import asyncio
import contextlib
import shutil
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest_asyncio

from orchestrator import Client
from orchestrator.timing import cancel_all
from tests.outside.airflow_operator.instance import Airflow
from tests.support.artifacts import write_files
from tests.support.installs import UV, run
from tests.support.manual import BLOCKS
from tests.support.ports import reserve_port
from tests.support.postgres import own_postgres
from tests.support.servers import server, server_process
from tests.support.shared import ROOT
from tests.support.specs import node, write_snapshot
from tests.support.teams import team_server

PAUSED_QUEUES = (
    "held",
    "manifest",
    "try-1",
    "try-2",
)  # Each is one job's, until its case resumes it.
LIVY_DAGS = """
from datetime import timedelta
from airflow.sdk import DAG

with DAG("livy_failure", default_args={{"retry_delay": timedelta(0)}}) as failure:
{example}
    etl.spark_params["conf"]["berth.timeout"] = "1s"
    etl.retries = 1

with DAG("livy_dead_worker", default_args={{"retry_delay": timedelta(0)}}) as dead_worker:
{example}
"""


@dataclass(frozen=True)
class Scene:
    airflow: Airflow
    quick: Client  # Its jobs succeed at once.
    default: Client  # The same, for the manual's DAG alone. It is paused.
    endless: Client  # Its jobs run until they are cancelled, and it takes only `token`.
    admin: Client  # Of `endless`.
    token: str
    spark_port: int

    @contextlib.asynccontextmanager
    async def spark(self):
        """Run the server of the connection `spark`, whose jobs are real and outlast it."""
        flags = "--data-dir", self.airflow.home / "spark"
        async with server_process(*flags, port=self.spark_port) as (_, url), Client(url) as client:
            yield client


def example(page, language, word=""):
    (found,) = (
        each.text
        for each in BLOCKS
        if (each.page.name, each.language) == (page, language) and word in each.text
    )
    return found


def write_dags(folder):
    shutil.copytree(Path(__file__).parent / "dags", folder)
    livy = example("migrating.md", "python", "LivyOperator").replace("interval=10", "interval=1")
    livy = livy.replace('task_id="etl"', 'task_id="task", name="{{ dag.dag_id }}"')
    files = {
        "livy_cases.py": LIVY_DAGS.format(example=textwrap.indent(livy, "    ")),
        "manual/nightly.py": example("airflow.md", "python"),
        "manual/etl/etl.yaml": example("airflow.md", "yaml"),
        "manual/etl/etl.py": "",
    }
    write_files(folder, files)


@contextlib.asynccontextmanager
async def staged(python, folder):
    # Berth is installed, for its entry point, but outside the environment that other tests share.
    options = "--no-deps", "--compile-bytecode", f"--target={folder / 'site'}"
    run(UV, "pip", "install", "--python", sys.executable, *options, ROOT)
    write_dags(folder / "dags")
    cluster = write_snapshot(folder / "cluster.yaml", node("large", cpu=1000, memory="4000Gi"))
    queues = {name: {} for name in PAUSED_QUEUES}
    config = {"backend": "simulated", "queues": queues}
    (folder / "endless").mkdir()
    async with contextlib.AsyncExitStack() as stack:
        start = stack.enter_async_context
        airflow = Airflow(python, folder, folder / "site", stack.enter_context(own_postgres()).url)
        quick, default = [
            await start(server(folder / name, config, snapshot=cluster, job_seconds=0))
            for name in ("quick", "default")
        ]
        team = await start(team_server(folder / "endless", cluster, queues=queues))
        ann, admin = team["ann"], team["ops"]
        scene = Scene(airflow, quick, default, ann, admin, team.tokens["ann"], reserve_port())
        await default.pause("default")
        await asyncio.gather(*(it.pause(name) for it in (quick, admin) for name in PAUSED_QUEUES))
        await start(airflow.serving())
        endless = {"host": scene.endless.server, "password": scene.token}
        connections = {
            "berth_default": {"host": default.server},
            "quick": {"host": quick.server, "extra": '{"page_url": "https://berth.example.com"}'},
            "endless": endless,
            "spark": {"host": "127.0.0.1", "port": scene.spark_port},
            "livy_default": {**endless, "conn_type": "livy", "login": "anyone"},
        }
        for name, fields in connections.items():
            body = {"connection_id": name, "conn_type": "berth", **fields}
            await airflow.api("POST", "/connections", body)
        yield scene


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def running(request, python, tmp_path_factory):
    """The asyncio task of each selected case. They mostly wait, so they run together."""
    items = (item for item in request.session.items if item.module is request.module)
    cases = [item.callspec.params["case"] for item in items]
    async with staged(python, tmp_path_factory.mktemp("airflow")) as scene:
        tasks = {case: asyncio.create_task(case(scene)) for case in cases}
        yield tasks
        await cancel_all(*tasks.values())
