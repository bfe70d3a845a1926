"""Of the servers that share a database, elects one at a time to run the leader's tasks.

Guarantees:
- The tasks start only once this server has the lease, and stop before it gives the lease up.
- If the lease is lost, they stop. Until they have, the store refuses their writes by epoch, and
  `Lease.check` stops their launches.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import structlog

from orchestrator.errors import Unavailable
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.timing import cancel_all

# Runs the leader's tasks, for as long as its block lasts.
Leading = Callable[[Lease], AbstractAsyncContextManager[None]]

_RETRY_SECONDS = 0.5
log = structlog.get_logger()


async def run_election(store: Store, leading: Leading) -> None:
    """Lead whenever the lease is free, until cancelled."""
    while True:
        try:
            if lease := await store.leases.acquire():
                await _lead(store, lease, leading)
        except Unavailable as outage:
            log.error("cannot lead", cause=outage.message)
            await asyncio.sleep(2 * _RETRY_SECONDS)  # Gives another server the first try.
        await asyncio.sleep(_RETRY_SECONDS)


async def _lead(store: Store, lease: Lease, leading: Leading) -> None:
    if store.is_shared:
        log.info("leading", epoch=lease.epoch)
    renewing = asyncio.create_task(store.leases.keep(lease))
    try:
        async with leading(lease):
            await asyncio.shield(renewing)  # It goes on while the tasks stop.
            log.warning("no longer leading", epoch=lease.epoch)
    finally:
        await cancel_all(renewing)
        with contextlib.suppress(Unavailable):
            await store.leases.release(lease)
