"""Keeps a lane of a check pool busy for as long as a test likes."""

import asyncio
import contextlib
import threading

from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.interruption import allow_interruption
from tests.support.servers import eventually

LARGE = 1500


class Gate:
    """A question that ends once it is opened, or interrupted. It answers with its cluster."""

    def __init__(self):
        self.asked_of, self.ended, self._opened = [], 0, threading.Event()

    def __call__(self, cluster):
        self.asked_of.append(cluster)
        try:
            while not self._opened.wait(0.002):
                allow_interruption()
        finally:
            self.ended += 1
        return cluster

    def open(self):
        self._opened.set()


@contextlib.asynccontextmanager
async def occupied(pool, executors=LARGE, **options):
    """Run a check in the lane for that size until the block ends."""
    gate = Gate()
    task = asyncio.create_task(pool.run(gate, gate, Cluster(), executors=executors, **options))
    await eventually(lambda: gate.asked_of)
    try:
        yield
    finally:
        await cancel_all(task)
