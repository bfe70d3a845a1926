import asyncio
import contextlib

import pytest

from orchestrator.store import Store
from tests.support.browser import browser, tab  # noqa: F401


@pytest.fixture
def stored(tmp_path):
    """Opens the server's database, to put there what the simulated backend never would."""
    (tmp_path / "data").mkdir()
    return lambda: Store.open(f"sqlite:///{tmp_path}/data/berth.db", as_server=False)


@pytest.fixture
def seed(stored):
    async def add(*records):
        async with stored() as store:
            return await asyncio.gather(*(store.enqueue_job(each, "{}") for each in records))

    return add


@pytest.fixture
def visiting(simulated, tab):  # noqa: F811
    """Starts a server, opens an address of its page, and yields the page and a client."""

    @contextlib.asynccontextmanager
    async def visit(address="", **options):
        async with simulated(**{"job_seconds": 600, **options}) as client:
            try:
                yield await tab.open(f"{client.server}/{address}"), client
            finally:
                await tab.close()

    return visit
