"""The PostgreSQL database, which any number of servers may share."""

from orchestrator.store.postgres.database import open_postgres

__all__ = ["open_postgres"]
