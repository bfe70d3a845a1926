"""Stand-ins for an HTTP proxy and a SOCKS5 proxy. Whatever is asked for, they lead to loopback."""

import asyncio
import base64
import contextlib
import re
import socket
from dataclasses import dataclass, field

LARGE_REQUEST_BYTES = 12_000  # More than a TLS handshake, and less than one TLS record.


@dataclass
class StandInProxy:
    address: str = ""
    asked: list = field(default_factory=list)  # The host and the `user:password` of each tunnel.
    is_refusing: bool = False
    release: asyncio.Event | None = None  # If there is one, large requests wait for it.
    is_holding: asyncio.Event = field(default_factory=asyncio.Event)

    async def hold_if_large(self, data):
        if self.release and len(data) >= LARGE_REQUEST_BYTES:
            self.is_holding.set()
            await self.release.wait()

    async def http(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        host, _, port = head.split()[1].rpartition(":")
        login = re.search(r"(?i)proxy-authorization: Basic (\S+)", head)
        self.asked.append((host, login and base64.b64decode(login[1]).decode()))
        status = "407 Proxy Authentication Required" if self.is_refusing else "200 OK"
        writer.write(f"HTTP/1.1 {status}\r\n\r\n".encode())
        return None if self.is_refusing else int(port)

    async def socks5(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1)
        login = None
        if 2 in await counted():
            writer.write(b"\x05\x02")
            await reader.readexactly(1)
            login = b":".join([await counted(), await counted()]).decode()
            writer.write(b"\x01\x00")
        else:
            writer.write(b"\x05\x00")
        if (await reader.readexactly(4))[3] == 3:
            host = (await counted()).decode()
        else:
            host = socket.inet_ntoa(await reader.readexactly(4))
        port = int.from_bytes(await reader.readexactly(2))
        self.asked.append((host, login))
        writer.write(bytes([5, 2 if self.is_refusing else 0, 0, 1]) + bytes(6))
        return None if self.is_refusing else port


@contextlib.asynccontextmanager
async def stand_in_proxy(scheme, tls=None):
    proxy = StandInProxy()

    async def tunnel(reader, writer):
        with contextlib.closing(writer):
            if port := await (proxy.socks5 if scheme == "socks5" else proxy.http)(reader, writer):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                sending = _copy(reader, far_writer, proxy.hold_if_large)
                await asyncio.gather(sending, _copy(far_reader, writer))

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0, ssl=tls)
    proxy.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    with contextlib.closing(server):
        yield proxy


async def _copy(reader, writer, delay=None):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            if delay:
                await delay(data)
            writer.write(data)
