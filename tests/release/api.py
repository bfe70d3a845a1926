"""Starts `berth serve` and speaks plain HTTP to it, so that the same calls suit every release."""

import contextlib
import json
from dataclasses import dataclass

import aiohttp

from tests.support.servers import eventually, server_process

FINAL_STATES = ("succeeded", "failed", "cancelled")


@contextlib.asynccontextmanager
async def serve(*flags, token=None):
    async with server_process(*flags) as (_, url), aiohttp.ClientSession(url) as session:
        yield Api(session, token)


@dataclass(frozen=True)
class Api:
    session: aiohttp.ClientSession
    token: str | None

    def using(self, token):
        return Api(self.session, token)

    def request(self, method, path, *, key=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers |= {"Idempotency-Key": key} if key else {}
        return self.session.request(method, path, headers=headers, **options)

    async def status(self, method, path, **options):
        async with self.request(method, path, **options) as response:
            return response.status

    async def read(self, method, path, **options):
        async with self.request(method, path, **options) as response:
            assert response.ok, await response.text()
            return await response.read()

    async def json(self, method, path, **options):
        return json.loads(await self.read(method, path, **options))

    async def submit(self, key=None, **job):
        return await self.json("POST", "/v1/jobs", json=job, key=key)

    async def job_where(self, job, condition):
        """Wait until the job's status meets the condition, and return that status."""

        async def probe():
            status = await self.json("GET", f"/v1/jobs/{job['id']}")
            assert condition(status) or status["state"] not in FINAL_STATES, status
            return condition(status) and status

        return await eventually(probe)

    async def ended(self, job):
        return await self.job_where(job, lambda status: status["state"] in FINAL_STATES)

    async def events(self, path, last_id):
        """Read a stream of events from its start, up to and including an id."""
        events = []
        async with self.request("GET", path, params={"after": 0}) as response:
            async for line in response.content:
                if line.startswith(b"data:"):
                    events.append(json.loads(line.removeprefix(b"data:")))
                    if events[-1]["id"] >= last_id:
                        break
        return events

    async def last_event_id(self):
        async with self.request("GET", "/v1/jobs") as response:
            return int(response.headers["Berth-Last-Event-ID"])
