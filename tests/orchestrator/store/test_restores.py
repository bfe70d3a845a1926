"""What counts as evidence of a restore, and what does not."""

import contextlib
import shutil

import pytest

from orchestrator.store import Store
from orchestrator.store.writer import NotLeader
from tests.support.backups import back_up, restore
from tests.support.clocks import SkippingClock
from tests.support.postgres import new_database, psql
from tests.support.specs import record_of


@contextlib.asynccontextmanager
async def served(url, data_dir):
    async with Store.open(url, data_dir=data_dir) as store:
        await store.restores.check()
        yield store


async def add_job(store, name):
    return (await store.enqueue_job(record_of(name), "{}")).number


async def test_a_restart_is_no_restore_even_after_a_vacuum(database, tmp_path):
    async with served(database, tmp_path) as store:
        await add_job(store, "j1")
    if database.startswith("postgresql"):
        psql(database, "VACUUM (FULL, FREEZE) origin, ledger")
    async with served(database, tmp_path) as store:
        assert (await store.restores.last_job_to_hold(), await add_job(store, "j2")) == (None, 2)


async def test_a_copy_is_noticed_with_nothing_else_to_go_by(database, postgres, tmp_path):
    async with served(database, tmp_path) as store:
        await add_job(store, "j1")
        back_up(database, tmp_path / "backup")
    is_sqlite = database.startswith("sqlite")
    copy = f"sqlite:///{tmp_path}/copy.db" if is_sqlite else await new_database(postgres)
    restore(copy, tmp_path / "backup")
    async with served(copy, tmp_path / "elsewhere") as store:
        assert await store.restores.last_job_to_hold() == 1
        assert 10**6 < await add_job(store, "j2") < 2**31
        await store.restores.set_jobs_held(1)
    async with served(copy, tmp_path / "elsewhere") as store:
        assert await store.restores.last_job_to_hold() is None


async def test_one_backup_that_is_restored_twice_gives_no_epoch_twice(tmp_path):
    async with served(database := f"sqlite:///{tmp_path}/berth.db", tmp_path) as store:
        await add_job(store, "j1")
        back_up(database, tmp_path / "backup")
    epochs = []
    for minutes in (1, 2):
        restore(copy := f"sqlite:///{tmp_path}/copy-{minutes}.db", tmp_path / "backup")
        async with Store.open(copy, clock=SkippingClock(minutes=minutes)) as store:
            await store.restores.check()
            epochs.append((await store.leases.acquire()).epoch)
    assert epochs[0] < epochs[1]


async def test_a_restore_under_a_running_leader_ends_its_term_before_any_write(database, tmp_path):
    async with served(database, tmp_path) as store:
        lease = await store.leases.acquire()
        await add_job(store, "j1")
        back_up(database, tmp_path / "backup")
        numbers = []
        for _ in range(2):  # Nor does a second restore of one backup reuse the first's numbers.
            numbers.append(await add_job(store, "lost"))
            restore(database, tmp_path / "backup")
            with pytest.raises(NotLeader):
                await store.update_job("j1", lambda job: job, epoch=lease.epoch)
        assert numbers[0] < numbers[1] < await add_job(store, "new")
        await store.leases.keep(lease)


async def test_the_mark_shows_an_overwritten_file_and_not_a_new_database(tmp_path):
    file = tmp_path / "berth.db"
    async with served(url := f"sqlite:///{file}", tmp_path) as store:
        await add_job(store, "j1")
    shutil.copy(file, tmp_path / "backup")
    async with served(url, tmp_path) as store:
        await add_job(store, "j2")
    shutil.copy(tmp_path / "backup", file)
    async with served(url, tmp_path) as store:
        assert await store.restores.last_job_to_hold() == 1
    file.unlink()
    async with served(url, tmp_path) as store:
        assert await add_job(store, "j1") == 1
