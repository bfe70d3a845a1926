import asyncio
import contextlib
import re

import pytest
from playwright.async_api import expect

from orchestrator import Client
from orchestrator.access.identity import Grant
from orchestrator.store import Store
from tests.support.browser import browser  # noqa: F401
from tests.support.browser import tab as strict_tab  # noqa: F401


@pytest.fixture
def tab(strict_tab):  # noqa: F811
    """A running job's page asks for a link to its Spark UI, which most jobs here don't have."""
    yield strict_tab
    refusal = re.compile(r"Failed to load resource: .* status of 4\d\d .* at \S+/v1/jobs/\w+/ui")
    strict_tab.errors[:] = [each for each in strict_tab.errors if not refusal.fullmatch(each)]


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
def visiting(simulated, tab):
    """Starts a server, opens an address of its page, and yields the page and a client."""

    @contextlib.asynccontextmanager
    async def visit(address="", **options):
        async with simulated(**{"job_seconds": 600, **options}) as client:
            try:
                yield await tab.open(f"{client.server}/{address}"), client
            finally:
                await tab.close()

    return visit


@pytest.fixture
def signed_in(visiting, stored, tab):
    """Like `visiting`, as a user with this role. The client is that of an admin, `root`."""

    @contextlib.asynccontextmanager
    async def visit(user, role, address="", expires_at=None, **options):
        tab.expected += ("401",)
        async with stored() as store:
            (_, secret), (_, root) = await asyncio.gather(
                store.tokens.create(Grant(user=user, role=role), expires_at),
                store.tokens.create(Grant(user="root", role="admin")),
            )
        async with (
            visiting(address, **options) as (page, anyone),
            Client(anyone.server, token=root) as client,
        ):
            await page.get_by_label("Token").fill(secret)
            await page.get_by_role("button", name="Sign in").click()
            await expect(page.locator("#caller")).to_contain_text(f"Signed in as {user} {role}")
            yield page, client

    return visit
