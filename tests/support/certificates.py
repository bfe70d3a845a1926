"""Certificates for Berth's own listener, and clients that say which one they were shown."""

import asyncio
import contextlib
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import trustme

_AUTHORITY = trustme.CA()


def issue(name):
    """Return the PEM of a certificate for 127.0.0.1 with this common name, and of its key."""
    issued = _AUTHORITY.issue_cert("127.0.0.1", common_name=name)
    return issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()


def write_pair(folder, name):
    """Write a new certificate and its key, and return the config's `tls` for them."""
    folder.mkdir(exist_ok=True)
    files = {"cert": str(folder / "tls.crt"), "key": str(folder / "tls.key")}
    for file, pem in zip(files.values(), issue(name), strict=True):
        Path(file).write_bytes(pem)
    return files


def trusting():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    _AUTHORITY.configure_trust(context)
    return context


@contextlib.asynccontextmanager
async def tls_connection(url):
    """Yield a function that makes a request on one connection, and returns the server's name."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port, ssl=trusting())

    async def ask():
        writer.write(b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
        subject = writer.get_extra_info("peercert")["subject"]
        return dict(pair for (pair,) in subject)["commonName"]

    with contextlib.closing(writer):
        yield ask


async def served_name(url):
    async with tls_connection(url) as ask:
        return await ask()
