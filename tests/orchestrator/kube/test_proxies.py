import pytest
from yarl import URL

from orchestrator.kube import client
from orchestrator.kube.proxies import choose_proxy
from tests.support.kubeconfigs import (
    content_of,
    refusal_of_both,
    seen_from_both,
    server_tls,
    stand_in_cluster,
    write,
)
from tests.support.proxies import stand_in_proxy


@pytest.mark.parametrize(
    ("rules", "server", "is_exempt"),
    [
        ("10.0.0.0/8", "10.96.0.1", True),
        ("x, 10.1.2.3/8 ", "10.96.0.1:6443", True),
        ("10.0.0.0/16,10.0.0.0/99,fd00::/8", "10.96.0.1", False),
        ("fd00::/8", "[fd00::1]", True),
        ("fd00:0::443", "[fd00::443]", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("0.1,.1", "10.96.0.1", False),
        ("example.com", "example.com", True),
        ("EXAMPLE.com", "api.example.com", True),
        ("example.com", "badexample.com", False),
        (".example.com", "example.com", False),
        ("*.example.com", "api.example.com", True),
        ("example.com:443", "example.com", True),
        ("example.com:443", "example.com:6443", False),
        ("a,*", "example.com", True),
        (",:443", "example.com.", False),
        ("", "localhost:6443", True),
        ("", "[::1]", True),
    ],
)
def test_no_proxy_follows_gos_rules(rules, server, is_exempt):
    environ = {"https_proxy": "proxy:3128", "no_proxy": rules}
    proxy = choose_proxy(URL(f"https://{server}"), None, environ)
    assert proxy == (None if is_exempt else URL("http://proxy:3128"))


@pytest.mark.parametrize(
    ("environ", "is_proxied"),
    [
        ({"HTTPS_PROXY": "PROXY"}, True),
        ({"https_proxy": "http://PROXY", "NO_PROXY": "0.0.0.0:1", "no_proxy": "*"}, True),
        ({"HTTPS_PROXY": "http://PROXY", "NO_PROXY": "example.com, 0.0.0.0/8"}, False),
        ({"HTTP_PROXY": "http://PROXY", "ALL_PROXY": "http://PROXY"}, False),
    ],
)
async def test_the_environment_picks_the_proxy_as_for_kubectl(
    dev, monkeypatch, environ, is_proxied
):
    # This address leads to this machine, yet does not count as loopback.
    address = {"server": dev.url.replace("127.0.0.1", "0.0.0.0"), "tls-server-name": "127.0.0.1"}
    async with stand_in_proxy("http") as proxy:
        for name, value in environ.items():
            monkeypatch.setenv(name, value.replace("PROXY", proxy.address))
        await seen_from_both(write("config", content_of("a", dev.entry | address, {"token": "t"})))
    assert proxy.asked == [("0.0.0.0", None)] * (2 if is_proxied else 0)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
async def test_proxy_url_takes_a_password_and_resolves_the_name(monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "*")
    tls = server_tls("kubernetes")
    async with (
        stand_in_cluster("behind", tls) as behind,
        stand_in_proxy(scheme, tls if scheme == "https" else None) as proxy,
    ):
        cluster = behind.entry | {
            "server": behind.url.replace("127.0.0.1", "localhost"),
            "tls-server-name": "kubernetes",
            "proxy-url": f"{scheme}://me:p%40ss@{proxy.address}",
        }
        seen = await seen_from_both(write("config", content_of("a", cluster, {"token": "t"})))
    assert seen["cluster"] == "behind"
    assert proxy.asked == [("localhost", "me:p@ss")] * 2


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_refuses_is_named_without_its_password(dev, monkeypatch, scheme):
    monkeypatch.setattr(client, "_TRIES", 1)
    async with stand_in_proxy(scheme) as proxy:
        proxy.is_refusing = True
        cluster = dev.entry | {"proxy-url": f"{scheme}://me:hunter2@{proxy.address}"}
        refusal = await refusal_of_both(write("config", content_of("a", cluster, {"token": "t"})))
    assert f"through the proxy {scheme}://{proxy.address}: " in refusal
    assert "hunter2" not in refusal
