import contextlib
import sqlite3

import pytest

from tests.support.commands import berth
from tests.support.postgres import new_database, psql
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


def is_refused(result):
    return result.status == 2 and "No Berth server has used this database" in result.err


@pytest.mark.parametrize("flag", ["--data-dir=mistyped", "--database=sqlite:///mistyped/berth.db"])
async def test_a_mistyped_path_is_refused_and_not_created(call, tmp_path, flag):
    refused = await call("restored", flag)
    assert refused.status == 2
    assert f"no database file at {tmp_path / 'mistyped' / 'berth.db'}." in refused.err
    assert not (tmp_path / "mistyped").exists()


async def test_a_file_that_is_no_database_is_named_and_no_new_path_is_advised(call, tmp_path):
    (file := tmp_path / "berth.db").write_text("Some notes.\n" * 100)
    refused = await call("restored", "--data-dir", tmp_path)
    assert refused.status == 2
    assert f"{file}: The database failed: file is not a database" in refused.err
    assert "as the servers have" in refused.err


async def test_another_programs_sqlite_file_is_refused_and_left_as_it_was(call, tmp_path):
    (folder := tmp_path / "other").mkdir()
    with contextlib.closing(sqlite3.connect(file := folder / "app.db")) as connection:
        connection.execute("CREATE TABLE alembic_version (version_num TEXT)")
    before = file.read_bytes()
    assert is_refused(await call("restored", f"--database=sqlite:///{file}"))
    assert {each: each.read_bytes() for each in folder.iterdir()} == {file: before}


async def test_an_empty_postgresql_database_is_refused_and_gets_no_tables(call, postgres):
    url = await new_database(postgres)
    assert is_refused(await call("restored", "--database", url))
    assert psql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == "0"


async def test_a_database_that_holds_only_tokens_is_refused(call, tmp_path):
    await call("token", "create", "ada", "--data-dir", tmp_path)
    assert is_refused(await call("restored", "--data-dir", tmp_path))
