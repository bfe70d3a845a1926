"""Of the servers that share a database, one at a time runs the scheduler."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

import structlog

from orchestrator.errors import BerthError, Unavailable
from orchestrator.scheduler.context import Context
from orchestrator.scheduler.scheduler import Scheduler
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.timing import cancel_all

_RENEW_SECONDS = 1
_RETRY_SECONDS = 0.5

log = structlog.get_logger()


@contextlib.asynccontextmanager
async def campaigning(store: Store, context_for: Callable[[Lease], Context]) -> AsyncIterator[None]:
    if not store.is_shared and (lease := await store.leases.acquire()):
        async with Scheduler.running(context_for(lease)):
            yield
        return
    campaign = asyncio.create_task(_campaign(store, context_for))
    try:
        yield
    finally:
        await cancel_all(campaign)


async def _campaign(store: Store, context_for: Callable[[Lease], Context]) -> None:
    while True:
        try:
            if lease := await store.leases.acquire():
                await _lead(store, lease, context_for(lease))
        except Exception as error:
            log.error("cannot lead", cause=str(error), exc_info=not isinstance(error, BerthError))
            await asyncio.sleep(_RENEW_SECONDS)  # Gives another server the first try.
        await asyncio.sleep(_RETRY_SECONDS)


async def _lead(store: Store, lease: Lease, context: Context) -> None:
    log.info("leading", epoch=lease.epoch)
    renewing = asyncio.create_task(_renew_until_lost(store, lease))
    try:
        async with Scheduler.running(context):
            await asyncio.shield(renewing)
            log.warning("another server has taken the lead", epoch=lease.epoch)
    finally:
        await cancel_all(renewing)
        with contextlib.suppress(Unavailable):
            await store.leases.release(lease)


async def _renew_until_lost(store: Store, lease: Lease) -> None:
    while True:
        await asyncio.sleep(_RENEW_SECONDS)
        with contextlib.suppress(Unavailable):  # In an outage, no one else can take it either.
            if not await store.leases.renew(lease):
                return
