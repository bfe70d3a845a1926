"""A TCP relay on loopback: a stand-in for the route to an API server, which a test can cut."""

import asyncio
import contextlib
import json
import secrets

from orchestrator.timing import cancel_all
from tests.support.control_plane import LOOPBACK
from tests.support.ports import reserve_port
from tests.support.proxies import LARGE_REQUEST_BYTES
from tests.support.servers import eventually

# A job with this `env` has a driver whose creation the relay can tell from other requests.
LARGE_ENV = {"PADDING": "x" * LARGE_REQUEST_BYTES}


class Relay:
    """Make one with `relay_to`. What it holds back while silent arrives late, as over TCP."""

    def __init__(self, plane):
        self._plane, self._port = plane, reserve_port()
        self._listener, self.connections = None, set()  # A task for each that is open.
        self._passes_requests, self._passes_answers = asyncio.Event(), asyncio.Event()
        self._awaits_large_request = False

    def kubeconfig(self, user=None):
        """Return the path of a new file that leads through the relay, by default as an admin."""
        content = json.loads(self._plane.kubeconfig.read_text())
        content["clusters"][0]["cluster"]["server"] = f"https://{LOOPBACK}:{self._port}"
        content["users"][0]["user"] = user or content["users"][0]["user"]
        file = self._plane.directory / f"relayed-{secrets.token_hex(4)}.json"
        file.write_text(json.dumps(content))
        return str(file)

    def go_silent(self):
        """Accept connections, and pass nothing on."""
        self._passes_requests.clear()
        self._passes_answers.clear()

    def forget_connections(self):
        """Pass nothing more on those that are open, even once restored, as a NAT that restarts."""
        self._passes_requests, self._passes_answers = asyncio.Event(), asyncio.Event()

    def lose_answers_from_next_create(self):
        """Pass on requests but no answer, once a driver with `LARGE_ENV` is being created."""
        self._awaits_large_request = True

    async def until_answers_are_lost(self):
        await eventually(lambda: not self._passes_answers.is_set())

    async def refuse(self):
        """Reset every connection, with whatever it has yet to pass on, and refuse new ones."""
        if self._listener:
            self._listener.close()
            self._listener = None
        await cancel_all(*self.connections)

    async def restore(self):
        self._awaits_large_request = False
        self._passes_requests.set()
        self._passes_answers.set()
        if not self._listener:
            self._listener = await asyncio.start_server(self._accept, LOOPBACK, self._port)

    def _accept(self, reader, writer):
        if not self._listener:
            writer.transport.abort()
            return
        task = asyncio.create_task(self._connect(reader, writer))
        self.connections.add(task)
        task.add_done_callback(self.connections.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._plane.port)
        try:
            await asyncio.gather(
                self._copy(reader, far_writer, self._passes_requests),
                self._copy(far_reader, writer, self._passes_answers),
            )
        finally:
            far_writer.transport.abort()

    async def _copy(self, reader, writer, gate):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                is_large = gate is self._passes_requests and len(data) >= LARGE_REQUEST_BYTES
                if is_large and self._awaits_large_request:
                    self._passes_answers.clear()
                await gate.wait()
                writer.write(data)
            await gate.wait()


@contextlib.asynccontextmanager
async def relay_to(plane):
    relay = Relay(plane)
    await relay.restore()
    try:
        yield relay
    finally:
        await relay.refuse()
