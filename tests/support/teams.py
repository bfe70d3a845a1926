"""A server with tokens, and a client for each of its users."""

import asyncio
import contextlib
from dataclasses import dataclass

import aiohttp

from orchestrator import Client
from orchestrator.access.identity import Grant
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.store import Store
from tests.support.servers import config_of, server_and_client

GRANTS = (
    Grant(user="ann", role="submitter"),
    Grant(user="bob", role="submitter", queues=("own", "team")),
    Grant(user="eve", role="submitter", queues=("own",)),
    Grant(user="wall", role="viewer", queues=("team",)),
    Grant(user="ops", role="admin"),
)
QUEUES = {"own": {}, "team": {"sharedAccess": True, "maxPriority": 10}}


@dataclass
class Team:
    server: object
    database: str
    config: dict
    clients: dict
    tokens: dict

    def __getitem__(self, user):
        return self.clients[user]

    def request(self, user, method, path, **options):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"} if user else {}
        headers |= options.pop("headers", {})
        return aiohttp.request(method, self["ops"].server + path, headers=headers, **options)

    async def reload(self, **changes):
        await self.server.replace_config(config_of(**self.config | changes))


@contextlib.asynccontextmanager
async def team_server(folder, snapshot, clock=SYSTEM_CLOCK, **config):
    """Yield a Team, whose jobs run on the `simulated` backend until they are cancelled."""
    database = f"sqlite:///{folder}/berth.db"
    config = {"backend": "simulated", "database": database, "queues": QUEUES, **config}
    async with Store.open(config["database"]) as store:
        made = await asyncio.gather(*map(store.tokens.create, GRANTS))
    tokens = {token.user: secret for token, secret in made}
    async with contextlib.AsyncExitStack() as stack:
        running, anyone = await stack.enter_async_context(
            server_and_client(folder, config, clock, snapshot=snapshot, job_seconds=10**6)
        )
        clients = {
            user: await stack.enter_async_context(Client(anyone.server, token=secret))
            for user, secret in tokens.items()
        }
        yield Team(running, config["database"], config, clients, tokens)
