"""Reads the one job of a request, off the event loop if that could take a while."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TypeVar

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import read_jobs
from orchestrator.spec.read.job import JobDocument

T = TypeVar("T")

QUICK_BYTES = 8 * 1024


async def off_the_loop_if_large(body: bytes, work: Callable[[], T]) -> T:
    return work() if len(body) <= QUICK_BYTES else await asyncio.to_thread(work)


async def read_body(body: bytes) -> tuple[JobDocument, list[Fault]]:
    """Return the job, and its warnings."""
    file = await off_the_loop_if_large(body, lambda: read_jobs(body))
    if len(file.documents) > 1:
        problem = f"The request holds {len(file.documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    return file.documents[0], list(file.warnings)
