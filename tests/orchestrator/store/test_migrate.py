import contextlib
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.ext.asyncio import create_async_engine

from orchestrator import InvalidInput
from orchestrator.store import Store, schema
from orchestrator.store.migrate import upgrade
from tests.support.specs import record_of


async def test_the_migrations_build_the_declared_schema_and_a_store_opens_it(database, tmp_path):
    def migrate_and_compare(connection):
        upgrade(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION

    url = f"sqlite:///{tmp_path}/berth.db" if database.startswith("sqlite") else database
    engine = create_async_engine(
        url.replace("sqlite", "sqlite+aiosqlite", 1).replace("postgresql:", "postgresql+asyncpg:")
    )
    async with engine.begin() as connection:
        await connection.run_sync(migrate_and_compare)
    await engine.dispose()
    async with Store.open(url) as store:
        assert (await store.enqueue_job(record_of(), "{}")).number == 1


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            "CREATE TABLE alembic_version AS SELECT '9999' AS version_num",
            "newer",
        ),
        ("CREATE TABLE jobs (theirs)", "another program's tables"),
        (None, "not a database"),
    ],
)
async def test_a_database_that_is_not_this_versions_is_refused_untouched(tmp_path, script, said):
    path = tmp_path / "berth.db"
    if script:
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match=said):
        async with Store.open(f"sqlite:///{path}"):
            pass
    assert path.read_bytes() == before
