import asyncio
import contextlib
import ssl

import pytest
from aiohttp import web

from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.leader.notifications import sender
from orchestrator.notifications.messages import Message
from tests.support.certificates import write_pair
from tests.support.proxies import stand_in_proxy
from tests.support.receivers import SECRET_PATH, never_answer, receiving


async def send(url):
    async with contextlib.aclosing(sender.Sender(url, SYSTEM_CLOCK)) as sending:
        failure = await sending.send(Message(b"{}", {}))
    assert SECRET_PATH not in repr(failure)
    return failure


async def test_the_url_arrives_as_it_was_written_with_its_login(hook):
    query = "?sp=%2Ftriggers%2Frun&sig=a%2Bb"
    assert await send(hook.url.replace("//", "//ann:p%40ss@") + query) is None
    (request,) = hook.requests
    assert request.target == SECRET_PATH + query
    assert request.headers["Authorization"] == "Basic YW5uOnBAc3M="


async def test_no_redirect_is_followed(hook):
    async with receiving(
        lambda _: web.Response(status=307, headers={"Location": hook.url})
    ) as moved:
        failure = await send(moved.url)
    assert (failure.cause, hook.requests) == ("3xx", [])


async def test_silence_times_out(hook, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 0.1)
    hook.answer = never_answer
    assert (await send(hook.url)).cause == "timeout"


@pytest.mark.parametrize("size", [0, 2**22], ids=["silent", "large"])
async def test_a_body_that_never_ends_is_not_waited_for(size):
    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n" + bytes(size))
            await reader.read()

    with contextlib.closing(await asyncio.start_server(answer, "127.0.0.1", 0)) as server:
        async with asyncio.timeout(5):
            assert await send(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") is None


async def test_https_checks_the_certificate_and_follows_the_proxy_variables(tmp_path, monkeypatch):
    files, tls = write_pair(tmp_path, "hook"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files["cert"], files["key"])
    async with receiving(tls=tls) as hook, stand_in_proxy("http") as proxy:
        monkeypatch.setenv("https_proxy", proxy.address)
        for exempt in ("example.com", "127.0.0.1"):
            monkeypatch.setenv("no_proxy", exempt)
            assert (await send(hook.url)).cause == "tls"
    assert (proxy.asked, hook.requests) == ([("127.0.0.1", None)], [])
