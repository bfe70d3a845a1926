"""Stand-ins for a driver's Spark UI, and for the way that a backend reaches it."""

import contextlib
from dataclasses import replace

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from orchestrator.backends import driver_ui
from orchestrator.backends.simulated import SimulatedBackend, SimulatedRun
from orchestrator.records import AttemptRecord
from orchestrator.status import Links
from tests.support.clocks import now


class StandInUi:
    """Notes each request, and answers as its `answer` does."""

    def __init__(self):
        self.url, self.requests = None, []
        self.attempts = []  # The job and the attempt's number, for each request of a backend's.

    @property
    def targets(self):
        return [each.raw_path for each in self.requests]

    async def answer(self, request):
        return web.Response(text="a page")

    def always(self, **response):
        async def answer(_):
            return web.Response(**response)

        self.answer = answer

    async def handle(self, request):
        self.requests.append(request)
        return await self.answer(request)


@contextlib.asynccontextmanager
async def stand_in_ui(tls=None):
    ui = StandInUi()
    server = RawTestServer(ui.handle, host="127.0.0.1")
    await server.start_server(ssl=tls)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(server.close)
        ui.url = str(server.make_url("")).rstrip("/")
        yield ui


def give_simulated_jobs(ui, monkeypatch):
    """Have the `simulated` backend reach the stand-in, as the others reach a driver."""

    async def fetch_ui(_, job_id, attempt, target, headers=None):
        driver_ui.check_request(attempt, target)
        ui.attempts.append((job_id, attempt.number))
        url = URL(ui.url + target, encoded=True)
        async with aiohttp.request("GET", url, headers=headers, allow_redirects=False) as response:
            return await driver_ui.read_response(response)

    monkeypatch.setattr(SimulatedBackend, "fetch_ui", fetch_ui)


def link_simulated_jobs_to(history_url, monkeypatch):
    observe = SimulatedRun.observe

    async def with_link(*arguments):
        return replace(await observe(*arguments), links=Links(history=history_url))

    monkeypatch.setattr(SimulatedRun, "observe", with_link)


def running_attempt(**fields):
    usual = {"number": 1, "name": "etl", "namespace": "spark", "state": "running"}
    usual |= {"created_at": now(), "backend": "direct", "plan_digest": "", "instances": 1}
    return AttemptRecord(**usual | fields)


async def fetch(url, method="GET", **options):
    """Return the answer to a URL that is sent as it is written, with its `page` as text."""
    url = URL(url, encoded=True)
    async with aiohttp.request(method, url, allow_redirects=False, **options) as response:
        response.page = await response.text()
        return response
