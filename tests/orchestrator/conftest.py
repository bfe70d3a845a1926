import asyncio
import secrets

import pytest
import pytest_asyncio

from orchestrator.cli import main
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.store import Store
from tests.support import crds
from tests.support.commands import Result
from tests.support.control_plane import control_plane
from tests.support.postgres import any_postgres, new_database
from tests.support.servers import server
from tests.support.specs import node, write_snapshot
from tests.support.teams import team_server


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """No test may find the developer's own server, cluster or data."""
    for name in ("BERTH_SERVER", "BERTH_TOKEN", "BERTH_CONFIG", "BERTH_DATABASE", "BERTH_DATA_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    # Short jobs gain nothing from the optimising compiler, which takes a third of their CPU.
    for name in ("SPARK_SUBMIT_OPTS", "SPARK_LAUNCHER_OPTS"):
        monkeypatch.setenv(name, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture(scope="session")
def postgres():
    with any_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
async def database(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/odd name?%/berth.db"
    return await new_database(request.getfixturevalue("postgres"))


@pytest.fixture
async def store(database):
    async with Store.open(database) as store:
        yield store


@pytest.fixture
def snapshot(tmp_path):
    return write_snapshot(tmp_path / "cluster.yaml", node("a", cpu=8), node("b", cpu=8))


@pytest.fixture
def simulated(tmp_path, snapshot):
    """Starts a real server whose jobs the simulator runs."""

    def start(job_seconds=0.05, cluster=snapshot, clock=SYSTEM_CLOCK, **config):
        config = {"backend": "simulated", **config}
        return server(
            tmp_path / "data", config, snapshot=cluster, job_seconds=job_seconds, clock=clock
        )

    return start


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def plane():
    """A real API server with the CRD. It has no nodes, so tests share it, a namespace each."""
    async with control_plane() as plane:
        await crds.install(plane, crds.current())
        yield plane


@pytest_asyncio.fixture(loop_scope="session")
async def namespace(plane):
    name = f"test-{secrets.token_hex(4)}"
    await plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return name


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Run a command that starts no server in this process, from the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Result(ended.value.code, *capsys.readouterr())

    return lambda *arguments: asyncio.to_thread(run, arguments)


@pytest.fixture
async def team(tmp_path, snapshot):
    async with team_server(tmp_path, snapshot) as team:
        yield team
