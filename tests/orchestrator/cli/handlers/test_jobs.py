import asyncio
import os

import pytest

from orchestrator.store import Store
from orchestrator.store.logs import LogChunk
from tests.support.artifacts import write_files
from tests.support.ports import reserve_port
from tests.support.servers import BERTH, reaches
from tests.support.spark_ui import fetch, give_simulated_jobs, stand_in_ui
from tests.support.specs import MAIN, record_of
from tests.support.terminals import terminal

TWO_JOBS = f"name: first\nmain: {MAIN}\n---\nname: second\nmain: code/job.py\n"


@pytest.fixture
async def client(simulated, monkeypatch, request):
    async with simulated(**getattr(request, "param", {})) as client:
        monkeypatch.setenv("BERTH_SERVER", client.server)
        yield client


async def test_submit_watch_status_logs_and_list(call, client, tmp_path):
    write_files(tmp_path, {"jobs.yaml": TWO_JOBS, "code/job.py": ""})
    ids = (await call("submit", "jobs.yaml", "--idempotency-key", "k")).out.split()
    again = await call("submit", "jobs.yaml", "--idempotency-key", "k", "-o", "json")
    assert [job["id"] for job in again.objects] == ids

    watched = await call("watch", *ids)
    assert (watched.status, watched.out.split()) == (0, [ids[0], "succeeded", ids[1], "succeeded"])
    assert "second running" in watched.err
    assert f"attempt 1  first-{ids[0]}-1: succeeded" in (await call("status", ids[0])).out
    assert "no Spark ran" in (await call("logs", ids[0], "-f")).out
    rows = [line.split()[:4] for line in (await call("list")).out.splitlines()]
    assert rows[1:] == [
        [ids[1], "second", "default", "succeeded"],
        [ids[0], "first", "default", "succeeded"],
    ]
    nothing = await call("--server", client.server, "list", "--state", "failed", "-o", "json")
    assert (nothing.status, nothing.out, nothing.err) == (0, "", "There are no such jobs.\n")


@pytest.mark.parametrize("client", [{"job_seconds": 600}], indirect=True)
async def test_cancel_exits_0_and_watching_the_cancelled_job_exits_1(call, client):
    job_id = (await call("submit", MAIN)).out.strip()
    cancelled = await call("cancel", job_id, "-o", "json")
    assert (cancelled.status, cancelled.objects[0]["state"]) == (0, "cancelled")
    assert (await call("watch", job_id)).status == 1


async def test_if_the_server_refuses_one_job_of_a_file_none_is_stored(call, client, tmp_path):
    write_files(tmp_path, {"jobs.yaml": TWO_JOBS + "queue: nope\n", "code/job.py": ""})
    result = await call("submit", "jobs.yaml")
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("error: jobs.yaml:6: queue: The config has no queue named 'nope'.")
    assert [job async for job in client.jobs()] == []


async def test_an_unknown_id_is_bad_input_and_an_absent_server_is_not(call, client):
    assert (await call("status", "nope")).status == 2
    result = await call("list", "--server", f"http://127.0.0.1:{reserve_port()}")
    assert (result.status, "berth serve" in result.err) == (1, True)


async def test_logs_says_on_stderr_how_much_of_the_start_is_gone(call, simulated, tmp_path):
    async with Store.open(database := f"sqlite:///{tmp_path}/berth.db") as store:
        job = await store.enqueue_job(record_of(state="succeeded"), "{}")
        await store.logs.append(job, LogChunk(2000, 1, "", b"x" * 2000))
        await store.logs.append(job, LogChunk(2004, 1, "", b"end\n"))
    async with simulated(database=database) as client:
        whole = await call("logs", job.id, "--server", client.server)
        async with Store.open(database, as_server=False) as store:
            await store.logs.delete_before(job, 2000)
        cut = await call("logs", job.id, "--server", client.server)
    assert (len(whole.out), whole.err) == (2004, "")
    assert (cut.status, cut.out) == (0, "end\n")
    assert cut.err.startswith("2,000 bytes are missing here")


@pytest.mark.parametrize("client", [{"job_seconds": 10**6}], indirect=True)
async def test_ui_prints_the_link_and_opens_it_only_on_a_terminal(
    call, client, tmp_path, monkeypatch
):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    job_id = (await client.submit({"main": MAIN})).id
    await reaches(client, job_id, "running")

    def on_a_terminal():
        env = {name: os.environ.get(name, "") for name in ("BROWSER", "BERTH_SERVER", "PYTHONPATH")}
        with terminal(*BERTH, "ui", job_id, env=env) as shown:
            return shown.read()

    async with stand_in_ui() as ui:
        give_simulated_jobs(ui, monkeypatch)
        assert (await fetch((await call("ui", job_id)).out.strip())).page == "a page"
        (link,) = (await call("ui", job_id, "-o", "json")).objects
        assert (list(link), link["kind"]) == (["url", "kind", "expiresAt"], "live")
        assert not opened.exists()
        assert (await asyncio.to_thread(on_a_terminal)).split() == opened.read_text().split()
