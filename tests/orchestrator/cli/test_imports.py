"""Each command loads only the libraries that it uses, which is most of its start-up time."""

from tests.support.commands import berth
from tests.support.specs import MAIN

SERVER_LIBRARIES = {"alembic", "kubernetes_asyncio", "sqlalchemy"}


async def run_and_list_imports(*arguments):
    """Run `berth` in a new process. Return its stdout, and the packages that it imported."""
    result = await berth(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.status == 0, result.err[-2000:]
    lines = (line for line in result.err.splitlines() if line.startswith("import time:"))
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "cyclopts" in packages
    return result.out, packages


async def test_help_loads_nothing_heavy():
    _, packages = await run_and_list_imports("--help")
    assert not packages & SERVER_LIBRARIES
    assert not packages & {"aiohttp", "asyncio", "markdown_it", "numpy", "pydantic", "yaml"}


async def test_a_servers_clients_load_neither_numpy_nor_the_servers_libraries(simulated, tmp_path):
    (script := tmp_path / "code" / "job.py").parent.mkdir()
    script.touch()
    async with simulated() as client:

        async def run(*arguments):
            out, packages = await run_and_list_imports(*arguments, "--server", client.server)
            assert not packages & {"numpy", *SERVER_LIBRARIES}, arguments
            return out

        job_id = (await run("submit", script)).strip()
        for command in ("watch", "status", "logs", "cancel"):
            await run(command, job_id)
        assert job_id in await run("list")
        await run("run", script)


async def test_a_check_on_a_server_or_a_snapshot_loads_no_server_libraries(simulated, snapshot):
    async with simulated() as client:
        for flags in (("--server", client.server), ("--cluster", snapshot)):
            _, packages = await run_and_list_imports("check", MAIN, *flags)
            assert not packages & SERVER_LIBRARIES, flags
