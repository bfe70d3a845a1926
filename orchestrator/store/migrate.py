"""Brings a database to this version's schema, or refuses it untouched."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa

from orchestrator.errors import InvalidInput
from orchestrator.store import schema

USE_THE_SERVERS = "Give the same --database or --data-dir as the servers have."

_version = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
)


def migrate(connection: sa.Connection) -> None:
    tables = sa.inspect(connection).get_table_names()
    if _version.name in tables:
        revision = connection.scalar(sa.select(_version.c.version_num)) or ""
        if revision > schema.REVISION or not revision.isdecimal():
            problem = f"The database's schema is {revision}, newer than this Berth's."
            raise InvalidInput.of(problem, "Upgrade Berth, or give another --database.")
        if revision < schema.REVISION:
            upgrade(connection)
    elif taken := sorted(schema.metadata.tables.keys() & tables):
        problem = f"The database holds another program's tables: {', '.join(taken)}."
        raise InvalidInput.of(problem, "Give Berth a database of its own.")
    else:  # `berth run` makes a new database every time, and shouldn't wait for Alembic to load.
        schema.metadata.create_all(connection)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=schema.REVISION))
        connection.execute(schema.counters.insert().values(id=1, epoch=0, last_job=0, last_event=0))
        connection.execute(schema.lease.insert().values(id=1, epoch=0, until=0))


def require_schema(connection: sa.Connection) -> None:
    """Refuse a database that has none of Berth's schemas, old or new."""
    if not {_version.name, schema.counters.name} <= set(sa.inspect(connection).get_table_names()):
        raise never_served()


def never_served() -> InvalidInput:
    return InvalidInput.of("No Berth server has used this database.", USE_THE_SERVERS)


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(settings, revision)
