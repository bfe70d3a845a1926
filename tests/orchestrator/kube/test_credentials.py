"""Berth is the user that the real kubectl is, and stays on its cluster while logins change."""

import base64
import json

import pytest
from structlog.testing import capture_logs

from orchestrator.kube import Kube, credentials
from tests.support.kubeconfigs import (
    client_certificate,
    content_of,
    kubectl,
    plugin,
    prints,
    seen_from_both,
    stand_in_cluster,
    write,
)
from tests.support.servers import eventually

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
IMPERSONATION = {
    "as": "jane",
    "as-uid": "1234",
    "as-groups": ["data", "on call"],
    "as-user-extra": {"acme.com/project": ["a", "b"], "100%": ["c"]},
}


@pytest.fixture
def reloading_at_once(monkeypatch):
    for name in ("_RELOAD_SECONDS", "_RETRY_SECONDS"):
        monkeypatch.setattr(credentials, name, 0)


async def comes_to_see(kube, field, value):
    async def is_seen():
        return (await kube.call("GET", "/who")).get(field) == value

    await eventually(is_seen)


@pytest.mark.asyncio(loop_scope="session")
async def test_the_real_api_server_takes_berth_for_the_impersonated_user(plane):
    cluster = json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]
    user = {"tokenFile": write("token", f"{plane.token}\n"), **IMPERSONATION}
    file = write("config", content_of("real", cluster, user))
    expected = await kubectl("--kubeconfig", file, "auth", "whoami", "-o", "json")
    async with Kube.connect(file) as kube:
        review = await kube.call("POST", REVIEWS, {})
    assert review["status"] == expected["status"]
    assert review["status"]["userInfo"] == {
        "username": "jane",
        "uid": "1234",
        "groups": ["data", "on call", "system:authenticated"],
        "extra": IMPERSONATION["as-user-extra"],
    }


@pytest.mark.parametrize(
    ("user", "authorization", "subject"),
    [
        ({"token": "given", "tokenFile": "token"}, "Bearer read", None),
        ({"token": "given", "tokenFile": "missing"}, "Bearer given", None),
        ({"username": "me", "password": "é:x"}, "Basic bWU6w6k6eA==", None),
        (client_certificate("me"), None, "me"),
        (client_certificate("me") | {"token": "given"}, "Bearer given", "me"),
        ({"token": "given", "exec": True}, "Bearer given", None),
        (client_certificate("me") | {"exec": True}, None, "me"),
        ({"exec": True, **IMPERSONATION}, "Bearer issued", None),
    ],
)
async def test_each_login_and_which_of_two_wins(dev, user, authorization, subject):
    write("token", " read\r\n")
    user = user | plugin(prints(token="issued")) if "exec" in user else user
    seen = await seen_from_both(write("config", content_of("dev", dev.entry, user)))
    assert (seen.get("authorization", [None]), seen["subject"]) == ([authorization], subject)


async def test_no_token_is_sent_over_plain_http_beyond_loopback():
    async with stand_in_cluster("plain", None) as plain:
        # This address leads to this machine, yet does not count as loopback.
        cluster = {"server": plain.url.replace("http://127.0.0.1", "0.0.0.0")}
        file = write("config", content_of("plain", cluster, {"token": "t", "as": "jane"}))
        seen = await seen_from_both(file)
    assert (seen.get("authorization"), seen["impersonate-user"]) == (None, ["jane"])


async def test_rotated_tokens_and_certificates_are_picked_up(dev, reloading_at_once):
    def rotate(name):
        for field, data in client_certificate(name).items():
            write(field.removesuffix("-data"), base64.b64decode(data))
        write("tokenFile", f"{name}\n")

    rotate("first")
    user = {name: name for name in ("tokenFile", "client-certificate", "client-key")}
    async with Kube.connect(write("config", content_of("dev", dev.entry, user))) as kube:
        assert (await kube.call("GET", "/who"))["subject"] == "first"
        rotate("second")
        await comes_to_see(kube, "subject", "second")
        await comes_to_see(kube, "authorization", ["Bearer second"])
        write("config", content_of("dev", dev.entry, client_certificate("third")))
        await comes_to_see(kube, "subject", "third")


async def test_a_change_of_the_current_context_is_not_followed(
    dev, prod, monkeypatch, reloading_at_once
):
    write("dev", content_of("dev", dev.entry, {"token": "old"}))
    write("prod", content_of("prod", prod.entry, {"token": "prod"}))
    monkeypatch.setenv("KUBECONFIG", "dev:prod")
    async with Kube.connect(None) as kube:
        write("dev", content_of("dev", dev.entry, {"token": "new"}) | {"current-context": "prod"})
        assert (await kubectl("get", "--raw", "/who"))["cluster"] == "prod"
        await comes_to_see(kube, "authorization", ["Bearer new"])
        assert (await kube.call("GET", "/who"))["cluster"] == "dev"


@pytest.mark.parametrize("edit", ["another server", "half written", "deleted"])
async def test_an_edit_that_leads_elsewhere_is_logged_once_and_ignored(
    dev, prod, edit, tmp_path, reloading_at_once
):
    file = write("config", content_of("same", dev.entry, {"tokenFile": write("token", "old")}))
    async with Kube.connect(file) as kube:
        moved = content_of("same", prod.entry, {"token": "for-prod"})
        write(file, moved if edit == "another server" else "clusters: [")
        if edit == "deleted":
            (tmp_path / file).unlink()
        with capture_logs() as logged:
            for token in ("new", "newer"):
                write("token", token)
                await comes_to_see(kube, "authorization", [f"Bearer {token}"])
        assert (await kube.call("GET", "/who"))["cluster"] == "dev"
    assert sum(f"Berth stays on {dev.url}" in each["event"] for each in logged) == 1
