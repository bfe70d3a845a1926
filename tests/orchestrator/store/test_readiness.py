"""What `/readyz` says of a database that takes no job, and what still works then."""

import asyncio
import contextlib

import asyncpg
import psutil
import pytest

from orchestrator import Client, Unavailable
from orchestrator.bundles import pack_job
from orchestrator.store import readiness
from tests.support.artifacts import write_files
from tests.support.disks import small_disk
from tests.support.postgres import new_database, own_postgres
from tests.support.servers import eventually, get_json, log_matching, log_of, server_process
from tests.support.specs import job_of

FLOOD = """
import contextlib, os, time
print("pid", os.getpid(), flush=True)
while True:
    time.sleep(0.005)
    with contextlib.suppress(OSError):
        if os.path.exists({go!r}):
            os.write(1, os.urandom(20_000).hex().encode() + b"\\n")
"""


async def readiness_becomes(client, code):
    async def is_so():
        status, answer = await get_json(client, "/readyz")
        return (status, answer.get("code")) == (503 if code else 200, code)

    await eventually(is_so)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_on_a_full_disk_a_server_is_not_ready_and_can_cancel_what_filled_it(tmp_path, kind):
    flood = FLOOD.format(go=str(go := tmp_path / "go"))
    write_files(tmp_path, {"code/flood.py": flood, "other/flood.py": ""})
    async with contextlib.AsyncExitStack() as stack:
        disk = stack.enter_context(small_disk(tmp_path / "disk", 64))
        if kind == "sqlite":  # The driver's own output file is on that disk too.
            serving = server_process("--data-dir", disk.path, under=disk.entering)
        else:
            url = stack.enter_context(own_postgres(disk=disk)).url
            serving = server_process("--data-dir", tmp_path, "--database", url)
        _, address = await stack.enter_async_context(serving)
        client = await stack.enter_async_context(Client(address))
        job = await client.submit({"main": "flood.py"}, base=tmp_path / "code")
        driver = psutil.Process(int((await log_matching(client, job.id, r"pid (\d+)\n"))[1]))
        stack.callback(lambda: driver.is_running() and driver.kill())

        disk.fill()  # No write has failed yet.
        await readiness_becomes(client, "disk_full")
        disk.free()
        await readiness_becomes(client, None)

        disk.fill(leaving=10 * 2**20)
        go.touch()
        await readiness_becomes(client, "disk_full")
        disk.fill()
        with pytest.raises(Unavailable, match="disk is full"):
            await client.submit({"main": "local:///job.py"})
        with pytest.raises(Unavailable, match="disk is full"):
            await client.upload(pack_job(job_of(main="flood.py"), tmp_path / "other")[1].data)
        assert (await client.cancel(job.id)).state == "cancelled"
        assert not driver.is_running() or driver.status() == psutil.STATUS_ZOMBIE
        assert "disk is full" in (await log_of(client, job.id)).splitlines()[-1]
        disk.free()
        await readiness_becomes(client, None)


async def test_probes_do_not_hang_or_pile_up_behind_a_lock(postgres, simulated, monkeypatch):
    monkeypatch.setattr(readiness, "ANSWER_SECONDS", 0.2)
    async with simulated(database=(url := await new_database(postgres))) as client:
        await readiness_becomes(client, None)
        blocker = await asyncpg.connect(url)
        await blocker.execute("BEGIN; SELECT FROM ledger FOR UPDATE")
        await readiness_becomes(client, "unavailable")
        answers = await asyncio.gather(*(get_json(client, "/readyz") for _ in range(20)))
        assert {status for status, _ in answers} == {503}
        assert await blocker.fetchval("SELECT count(*) FROM pg_locks WHERE NOT granted") <= 1
        await blocker.close()
        await readiness_becomes(client, None)
