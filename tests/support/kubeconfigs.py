"""Writes kubeconfigs, and asks the real kubectl and Berth whom each of them reaches, and as whom.

`StandInCluster` stands in for an API server where a test needs several, or needs to see the headers
and the client certificate that arrive.
"""

import asyncio
import base64
import contextlib
import json
import ssl
import subprocess
import time
from pathlib import Path

import trustme
import yaml
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from orchestrator import BerthError
from orchestrator.kube import Kube
from tests.support import programs

EXEC_V1 = "client.authentication.k8s.io/v1"
CA = trustme.CA()


def encoded(blob):
    return base64.b64encode(blob.bytes()).decode()


def client_certificate(name):
    """Return a user's fields for a certificate that stand-in clusters trust."""
    issued = CA.issue_cert("client.test", common_name=name)
    return {
        "client-certificate-data": encoded(issued.cert_chain_pems[0]),
        "client-key-data": encoded(issued.private_key_pem),
    }


def server_tls(*names, authority=CA):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*names).configure_cert(tls)
    CA.configure_trust(tls)
    tls.verify_mode = ssl.CERT_OPTIONAL
    return tls


class StandInCluster:
    """Answers each request with its own name and what the client presented."""

    def __init__(self, name):
        self.name, self.url = name, None
        self.rejected = set()  # The values of `Authorization` that get a 401.

    @property
    def entry(self):
        return {"server": self.url, "certificate-authority-data": encoded(CA.cert_pem)}

    async def answer(self, request):
        if request.headers.get("Authorization") in self.rejected:
            return web.Response(status=401)
        certificate = request.get_extra_info("peercert") or {"subject": ()}
        subject = dict(pair for (pair,) in certificate["subject"])
        headers = {
            name.lower(): request.headers.getall(name)
            for name in request.headers
            if name.lower().startswith(("authorization", "impersonate-"))
        }
        seen = {"cluster": self.name, "path": request.path, "subject": subject.get("commonName")}
        return web.json_response(seen | headers)


@contextlib.asynccontextmanager
async def stand_in_cluster(name, tls):
    cluster = StandInCluster(name)
    server = RawTestServer(cluster.answer, host="127.0.0.1")
    await server.start_server(ssl=tls)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(server.close)
        cluster.url = str(server.make_url("")).rstrip("/")
        yield cluster


def content_of(name, cluster, user, **context):
    """Return a kubeconfig whose one context, cluster and user all have this name."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }


def write(path, content):
    """Write text, bytes or a kubeconfig, and return the path as text."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = yaml.safe_dump(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def plugin(script, path="plugin", **fields):
    """Write a shell script as an exec plugin, and return a user who logs in with it."""
    Path(write(path, f"#!/bin/sh\n{script}\n")).chmod(0o755)
    command = str(Path(path).absolute())
    return {
        "exec": {"apiVersion": EXEC_V1, "command": command, "interactiveMode": "Never", **fields}
    }


def prints(lasts=None, version=EXEC_V1, **status):
    """Return a line of shell that prints a credential. Variables in it are expanded."""
    if lasts is not None:
        expiry = time.gmtime(time.time() + lasts)
        status["expirationTimestamp"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry)
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    return f"cat <<END\n{json.dumps(credential)}\nEND"


async def kubectl(*arguments):
    """Return the JSON that kubectl prints, or None if it fails."""
    program = await programs.install("kubectl") / "kubectl"
    process = await asyncio.create_subprocess_exec(
        program, *arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    )
    out, _ = await process.communicate()
    return None if process.returncode else json.loads(out)


async def seen_from_berth(*flags):
    async with Kube.connect(*flags or [None]) as kube:
        return await kube.call("GET", "/who")


async def seen_from_kubectl(*flags):
    named = zip(("--kubeconfig", "--context"), flags, strict=False)
    return await kubectl("get", "--raw", "/who", *(f"{k}={v}" for k, v in named if v))


async def seen_from_both(*flags):
    """Return what a stand-in sees of Berth, which must be what it sees of kubectl.

    `flags` are the values of --kubeconfig and --context.
    """
    expected = await seen_from_kubectl(*flags)
    assert expected, "kubectl fails"
    assert await seen_from_berth(*flags) == expected
    return expected


async def refusal_of_both(*flags):
    """Return Berth's error and its remedy, where kubectl fails too."""
    assert await seen_from_kubectl(*flags) is None
    try:
        seen = await seen_from_berth(*flags)
    except BerthError as error:
        return f"{error.message} {error.remedy}"
    raise AssertionError(f"kubectl fails, and Berth reached {seen}")
