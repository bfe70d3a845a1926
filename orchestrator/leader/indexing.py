"""The task that indexes the jobs which an older Berth stored, so that filters find them."""

from __future__ import annotations

import asyncio
import time

from orchestrator.store import Store


async def index_older_jobs(store: Store) -> None:
    """Return when none is left. It rests as long as it works, to leave room for other writes."""
    began = time.monotonic()
    while await store.index_older_jobs():
        await asyncio.sleep(time.monotonic() - began)
        began = time.monotonic()
