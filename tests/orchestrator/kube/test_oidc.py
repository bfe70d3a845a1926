"""The identity provider here is a stand-in, which takes each refresh token once."""

import base64
import json
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from orchestrator.kube import Kube
from tests.support.kubeconfigs import (
    CA,
    content_of,
    encoded,
    refusal_of_both,
    seen_from_both,
    seen_from_kubectl,
    server_tls,
    write,
)

# kubernetes-asyncio calls aiohttp in ways that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:kubernetes_asyncio")


def id_token(name, lasts):
    claims = json.dumps({"sub": "???>>>", "exp": int(time.time() + lasts)}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{name}"


@pytest.fixture
async def provider():
    """Yields an `auth-provider`'s config, whose ID token has expired."""
    unused = {"kubectl", "berth"}

    async def answer(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": str(server.make_url("/token"))})
        if (given := (await request.post())["refresh_token"]) not in unused:
            return web.json_response({"error": "invalid_grant"}, status=400)
        unused.symmetric_difference_update({given, f"{given}+"})
        tokens = {"id_token": id_token(given, 3600), "refresh_token": f"{given}+"}
        return web.json_response({"access_token": "a", **tokens})

    server = RawTestServer(answer, host="127.0.0.1")
    await server.start_server(ssl=server_tls("127.0.0.1"))
    yield {
        "idp-issuer-url": str(server.make_url("")),
        "idp-certificate-authority-data": encoded(CA.cert_pem),
        "client-id": "a",
        "id-token": id_token("expired", -60),
    }
    await server.close()


def config_with(cluster, config):
    user = {"auth-provider": {"name": "oidc", "config": config}}
    return write("config", content_of("a", cluster.entry, user))


async def test_a_valid_id_token_is_used_as_it_is(dev, provider):
    token = id_token("stored", 120)
    seen = await seen_from_both(config_with(dev, provider | {"id-token": token}))
    assert seen["authorization"] == [f"Bearer {token}"]


async def test_each_refresh_uses_the_latest_refresh_token(dev, provider):
    seen = await seen_from_kubectl(config_with(dev, provider | {"refresh-token": "kubectl"}))
    assert seen["authorization"][0].endswith(".kubectl")
    async with Kube.connect(config_with(dev, provider | {"refresh-token": "berth"})) as kube:
        (first,) = (await kube.call("GET", "/who"))["authorization"]
        dev.rejected.add(first)
        (second,) = (await kube.call("GET", "/who"))["authorization"]
    assert [it.rpartition(".")[2] for it in (first, second)] == ["berth", "berth+"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "no `refresh-token`"),
        ({"id-token": "hunter2"}, "is not a JWT"),
        ({"refresh-token": "hunter2"}, "it gave no new one"),
        ({"refresh-token": "berth", "idp-certificate-authority-data": ""}, "verify failed"),
    ],
)
async def test_a_failure_is_named_without_a_token(dev, provider, change, said):
    refusal = await refusal_of_both(config_with(dev, provider | change))
    assert said in refusal
    assert "hunter2" not in refusal
