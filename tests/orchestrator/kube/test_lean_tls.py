import asyncio
import contextlib
import random
import ssl

import pytest
import trustme

from orchestrator.errors import Unavailable
from orchestrator.kube import Kube
from tests.support.kubeconfigs import (
    CA,
    client_certificate,
    content_of,
    encoded,
    server_tls,
    write,
)

HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


async def read(cluster, user=None, into=None, silence=30):
    pieces = [] if into is None else into
    config = write("config", content_of("a", cluster, user or {"token": "t"}))
    async with (
        Kube.connect(config) as kube,
        kube.stream("/log", {}, silence=silence, is_lean=True) as stream,
    ):
        async for piece in stream:
            pieces.append(piece)
    return b"".join(pieces)


@contextlib.asynccontextmanager
async def answering(answer, tls):
    """Yield a kubeconfig's entry for a server that calls `answer` with each connection."""

    async def handle(reader, writer):
        with contextlib.closing(writer):
            await (reader.readuntil(b"\r\n\r\n") if tls else reader.read(1))
            await answer(reader, writer)

    async with await asyncio.start_server(handle, "127.0.0.1", ssl=tls) as server:
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield {"server": url, "certificate-authority-data": encoded(CA.cert_pem)}


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_a_stream_arrives_whole_in_records_of_any_size(version):
    parts = [random.randbytes(size) for size in (1, 2047, 2048, 16384, 16385, 6 * 2**20, 5)]
    tls = server_tls("127.0.0.1")
    tls.maximum_version = version

    async def answer(_, writer):
        for data in (HEAD, *map(chunk, parts), chunk(b"")):
            writer.write(data)
            await writer.drain()

    async with answering(answer, tls) as cluster:
        assert await read(cluster) == b"".join(parts)


async def test_it_presents_the_users_certificate(dev):
    assert b'"subject": "ada"' in await read(dev.entry, client_certificate("ada"))


@pytest.mark.parametrize(
    "change",
    [{"tls-server-name": "other"}, {"certificate-authority-data": encoded(trustme.CA().cert_pem)}],
)
async def test_another_name_or_authority_is_refused(dev, change):
    with pytest.raises(Unavailable, match="verify failed"):
        await read(dev.entry | change)


@pytest.mark.parametrize("ending", ["close", "abort", "silence"])
async def test_a_stream_that_is_cut_short_gives_what_came_and_then_fails(ending):
    pieces, has_come = [], asyncio.Event()

    class Pieces:
        def append(self, piece):
            pieces.append(piece)
            has_come.set()

    async def answer(reader, writer):
        writer.write(HEAD + chunk(b"first"))
        await has_come.wait()
        if ending == "silence":
            await reader.read()
        else:
            getattr(writer.transport, ending)()

    async with answering(answer, server_tls("127.0.0.1")) as cluster:
        with pytest.raises(Unavailable):
            await read(cluster, into=Pieces(), silence=0.5 if ending == "silence" else 30)
    assert pieces == [b"first"]


@pytest.mark.parametrize("greeting", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
async def test_a_server_that_speaks_no_tls_is_unavailable(greeting):
    async def answer(_, writer):
        writer.write(greeting)

    async with answering(answer, tls=None) as cluster:
        with pytest.raises(Unavailable, match="Cannot reach Kubernetes"):
            await read(cluster)
