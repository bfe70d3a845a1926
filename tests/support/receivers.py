"""A real HTTP receiver of notifications, on 127.0.0.1."""

import asyncio
import contextlib
import inspect
import json
from dataclasses import dataclass

from aiohttp import web

SECRET_PATH = "/services/T0/B0/only-the-config-knows"


@dataclass
class Request:
    target: str
    headers: dict
    body: bytes
    status: int | None = None  # None until it is answered.

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def kind(self):
        return self.headers["Berth-Event"]

    @property
    def delivery(self):
        return self.headers["Berth-Delivery"]


class Receiver:
    """`answer` is a status, or a function of a Request that gives a status or a response.

    The function may be a coroutine's, and `answer` may be changed at any time.
    """

    def __init__(self, answer):
        self.answer, self.url, self.requests = answer, None, []
        self._changed = asyncio.Event()

    @property
    def accepted(self):
        return [each for each in self.requests if each.status and each.status < 300]

    @property
    def names(self):
        """The name of the job in each accepted request."""
        return [each.json["name"] for each in self.accepted]

    async def until(self, condition, seconds=30):
        """Wait until `condition()` holds, looking again at each request and each answer."""
        async with asyncio.timeout(seconds):
            while not condition():
                self._changed.clear()
                await self._changed.wait()

    async def has_accepted(self, count):
        await self.until(lambda: len(self.accepted) >= count)
        return self.accepted

    async def handle(self, incoming):
        request = Request(incoming.raw_path, dict(incoming.headers), await incoming.read())
        self.requests.append(request)
        self._changed.set()
        answer = self.answer(request) if callable(self.answer) else self.answer
        answer = await answer if inspect.isawaitable(answer) else answer
        response = web.Response(status=answer) if isinstance(answer, int) else answer
        request.status = response.status
        self._changed.set()
        return response


async def never_answer(_request):
    await asyncio.Event().wait()


@contextlib.asynccontextmanager
async def receiving(answer=200, port=0, tls=None):
    """Yield a Receiver that listens at its `url` for as long as the block lasts."""
    receiver = Receiver(answer)
    server = web.Server(receiver.handle, handler_cancellation=True, access_log=None)
    await (runner := web.ServerRunner(server, shutdown_timeout=0.1)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
        scheme = "https" if tls else "http"
        receiver.url = f"{scheme}://127.0.0.1:{runner.addresses[0][1]}{SECRET_PATH}"
        yield receiver
    finally:
        await runner.cleanup()


def told_of_successes(receiver, **settings):
    """Return the receiver's entry for the config's `notify`."""
    return {"name": "hook", "url": receiver.url, "on": ["succeeded"], **settings}
