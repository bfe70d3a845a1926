"""Jobs, attempts, events, logs and bundles in SQL."""

from orchestrator.store.search import JobFilter
from orchestrator.store.store import Store

__all__ = ["JobFilter", "Store"]
