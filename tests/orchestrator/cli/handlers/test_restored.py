from tests.support.commands import berth
from tests.support.servers import reaches, reason_with
from tests.support.specs import MAIN


async def test_an_admin_declares_a_restore_and_releases_its_jobs(call, simulated, tmp_path):
    async with simulated(job_seconds=600, maxRunning=1) as client:
        running, *queued = [(await client.submit({"main": MAIN})).id for _ in range(4)]
        await reaches(client, running, "running")
    assert "(4)" in (await berth("restored", "--data-dir", tmp_path / "data")).err
    async with simulated() as client:
        for job_id in queued:
            await reason_with(client, job_id, "database_restored")
        release = "release", "--server", client.server
        assert (await call(*release)).status == 2
        assert (await call(*release, queued[0])).out == f"{queued[0]} queued\n"
        assert (await call(*release, "--all")).out.split()[::2] == queued[1:]
        assert {(await client.wait(job_id)).state for job_id in queued} == {"succeeded"}
        assert (await call(*release, "--all")).err == "No job of yours is held.\n"


async def test_a_database_that_no_server_has_used_is_not_the_restored_one(call, tmp_path):
    refused = await call("restored", "--data-dir", tmp_path / "mistyped")
    assert (refused.status, "No server has used" in refused.err) == (2, True)
    assert not (tmp_path / "mistyped").exists()


async def test_nor_is_one_that_holds_only_tokens(call, tmp_path):
    await call("token", "create", "ada", "--data-dir", tmp_path)
    refused = await call("restored", "--data-dir", tmp_path)
    assert (refused.status, "No server has used" in refused.err) == (2, True)
