import contextlib
from dataclasses import dataclass

import pytest

from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.leader.notifications import delivery
from tests.support.receivers import receiving
from tests.support.servers import config_of, eventually, scrape, server_and_client
from tests.support.specs import MAIN


@dataclass
class Notifying:
    server: object
    client: object
    config: dict

    async def submit(self, name, **fields):
        return await self.client.submit({"main": MAIN, "name": name, **fields})

    async def run(self, *names, **fields):
        """Run a job of each name to its end, one after another. Return the last."""
        for name in names:
            job = await self.client.wait((await self.submit(name, **fields)).id)
        return job

    async def reload(self, *notify, **changes):
        await self.server.replace_config(config_of(**self.config | {"notify": notify} | changes))

    async def shows(self, value, metric, *labels):
        async def has_value():
            return (await scrape(self.client)).get((f"berth_{metric}", *labels)) == value

        await eventually(has_value, seconds=30)


@pytest.fixture
def serve(tmp_path, snapshot, monkeypatch):
    """Starts a `simulated` server that notifies these receivers, and retries soon."""
    monkeypatch.setattr(delivery, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(delivery, "LONGEST_RETRY_SECONDS", 0.03)

    @contextlib.asynccontextmanager
    async def start(*notify, clock=SYSTEM_CLOCK, folder="data", **config):
        config = {"backend": "simulated", "placement": "off", "notify": notify, **config}
        options = {"snapshot": snapshot, "job_seconds": 0}
        async with server_and_client(tmp_path / folder, config, clock, **options) as started:
            yield Notifying(*started, config)

    return start


@pytest.fixture
async def hook():
    async with receiving() as receiver:
        yield receiver
