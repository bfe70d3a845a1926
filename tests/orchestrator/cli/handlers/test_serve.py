import asyncio
import contextlib
import json
import os
import signal

import pytest

from orchestrator import Client
from tests.support.certificates import served_name, tls_connection, write_pair
from tests.support.commands import berth
from tests.support.postgres import new_database
from tests.support.servers import BERTH, eventually, reaches, reason_with, scrape
from tests.support.specs import MAIN


class Serve:
    """A process of `berth serve`, and its log."""

    def __init__(self, process):
        self.process = process

    async def logged(self, text):
        """Return the next line of the log that has the text."""
        passed = []
        while line := (await self.process.stderr.readline()).decode():
            if text in line:
                return json.loads(line)
            passed.append(line)
        raise AssertionError(f"the server ended first:\n{''.join(passed)}")

    async def url(self):
        return (await self.logged("listening on"))["url"]

    def hang_up(self):
        self.process.send_signal(signal.SIGHUP)


@pytest.fixture
async def serve(tmp_path):
    """Starts servers, each of which must still be there at the end, and stop cleanly."""
    started = []

    async def start(*flags, under=()):
        process = await asyncio.create_subprocess_exec(
            *(*under, *BERTH, "serve", "--port=0", *map(str, flags)),
            f"--data-dir={tmp_path}/data-{len(started)}",
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        started.append(process)
        return Serve(process)

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
    assert [process.returncode for process in started] == [0] * len(started)


async def test_with_no_tokens_serve_refuses_any_address_but_loopback():
    result = await berth("serve", "--host", "0.0.0.0", "--port", "0")
    assert (result.status, "berth token create" in result.err) == (2, True)


async def test_sighup_and_an_edit_each_reload_the_config_and_no_job_fails(
    serve, tmp_path, snapshot
):
    (file := tmp_path / "berth.yaml").write_text("maxRunning: 1\nqueues: {etl: }")
    flags = "--backend=simulated", "--cluster", snapshot, "--job-seconds=1000000"
    server = await serve("--config", file, *flags)
    async with Client(await server.url()) as client:
        first, second = [(await client.submit({"main": MAIN, "queue": "etl"})).id for _ in "ab"]
        await reaches(client, first, "running")

        file.write_text("maxRunning: 1\nqueues: {ml: }\nbackend: local")
        server.hang_up()
        line = await server.logged("Reloaded")
        assert line["event"] == "Reloaded the config: added queues.ml; removed queues.etl."
        assert "restart" not in (await reason_with(client, second, "unknown_queue")).remedy

        file.write_text("maxRuning: 2")
        for _ in range(2):
            server.hang_up()
            assert f"{file}:1: maxRuning" in (await server.logged("refused"))["event"]
        assert (await scrape(client))["berth_config_last_reload_successful",] == 0

        file.write_text("maxRunning: 2\nqueues: {etl: }")
        await reaches(client, second, "running")
        job, metrics = await client.get(first), await scrape(client)
        assert (job.state, len(job.attempts)) == ("running", 1)
        assert metrics["berth_config_last_reload_successful",] == 1
        assert [metrics["berth_config_reloads_total", it] for it in ("success", "failure")] == [
            2,
            2,
        ]


async def test_under_nohup_and_with_no_config_sighup_reloads_the_certificate(serve, tmp_path):
    tls = write_pair(tmp_path, "old")
    server = await serve("--tls-cert", tls["cert"], "--tls-key", tls["key"], under=["nohup"])
    async with tls_connection(url := await server.url()) as on_open_connection:
        write_pair(tmp_path, "new")
        server.hang_up()
        await server.logged("no --config")
        await server.logged("Reloaded the TLS certificate")
        assert (await served_name(url), await on_open_connection()) == ("new", "old")
    write_pair(tmp_path, "newer")
    await server.logged("Reloaded the TLS certificate")
    assert await served_name(url) == "newer"


async def test_sighup_during_the_start_is_answered_later_and_a_pipe_is_not_read_again(
    serve, tmp_path
):
    os.mkfifo(pipe := tmp_path / "pipe")
    server = await serve("--config", pipe)
    with await asyncio.to_thread(pipe.open, "w") as writer:  # The server is reading its config.
        server.hang_up()
        writer.write("queues: {etl: }")
    async with Client(await server.url()) as client:
        await server.logged("can be read only once")
        assert (await client.submit({"main": MAIN, "queue": "etl"}, dry_run=True)).queue == "etl"


async def test_sighup_does_not_kill_a_server_that_is_importing_its_libraries(serve):
    server = await serve(under=["env", "PYTHONPROFILEIMPORTTIME=1"])
    async for line in server.process.stderr:
        if b"aiohttp" in line:
            break
    server.hang_up()
    assert await server.url()


async def test_a_replica_that_does_not_lead_reloads_too(serve, tmp_path, postgres):
    (file := tmp_path / "berth.yaml").write_text("{}")
    flags = "--config", file, "--database", await new_database(postgres)
    async with Client(await (await serve(*flags)).url()) as leader:

        async def leads():
            return (await scrape(leader))["berth_leader",]

        await eventually(leads)
    follower = await serve(*flags)
    async with Client(await follower.url()) as client:
        file.write_text("queues: {etl: }")
        follower.hang_up()
        await follower.logged("added queues.etl")
        assert (await client.submit({"main": MAIN, "queue": "etl"}, dry_run=True)).queue == "etl"
        assert (await scrape(client))["berth_leader",] == 0
