"""A stand-in for the kubelet's log endpoint, which a real API server proxies to."""

import asyncio
import contextlib
import ssl
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from tests.support.control_plane import LOOPBACK
from tests.support.specs import node


@dataclass
class PodOutput:
    lines: list = field(default_factory=list)  # Each with its timestamp.
    has_ended: bool = False
    is_refused: bool = False  # As by a new node, whose certificate is not yet approved.
    hangs: bool = False  # A request that is made meanwhile is never answered.
    failure: str = ""  # What the kubelet sends, after its 200, in place of the log.
    requests: int = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def write(self, *lines, end=False):
        for line in () if self.has_ended else lines:
            self.lines.append(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z {line}\n")
        self.has_ended |= end
        self.changed.set()
        self.changed = asyncio.Event()


class StandInKubelet:
    def __init__(self, plane):
        self._plane, self.port = plane, None
        self.output = defaultdict(PodOutput)  # By pod name.

    async def add_node(self, name, **fields):
        manifest = node(name, **fields)
        manifest["status"] |= {
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
        }
        await self._plane.create(manifest)

    async def serve_log(self, request):
        output = self.output[request.match_info["pod"]]
        output.requests += 1
        if output.hangs:
            await asyncio.Event().wait()
        if output.failure:
            return web.Response(text=output.failure)
        if output.is_refused:
            raise web.HTTPInternalServerError(text="remote error: tls: internal error")
        since, sent = request.query.get("sinceTime", "")[:19], 0
        response = web.StreamResponse()
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while True:
                changed, is_last = output.changed, output.has_ended
                new, sent = output.lines[sent:], len(output.lines)
                await response.write("".join(line for line in new if line >= since).encode())
                if is_last or request.query.get("follow") != "true":
                    break
                await changed.wait()
        return response


@contextlib.asynccontextmanager
async def stand_in_kubelet(plane):
    kubelet, app = StandInKubelet(plane), web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", kubelet.serve_log)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(plane.certificate, plane.directory / "tls.key")
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls, backlog=1024).start()
        kubelet.port = runner.addresses[0][1]
        yield kubelet
    finally:
        await runner.cleanup()
