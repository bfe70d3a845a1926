"""Chooses the proxy for a cluster by Go's rules, which differ from those of urllib and aiohttp."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from orchestrator.errors import InvalidInput

_SCHEMES = ("http", "https", "socks5", "socks5h")


def choose_proxy(server: URL, proxy_url: str | None, environ: Mapping[str, str]) -> URL | None:
    """Return the cluster's own `proxy-url`, or else the environment's proxy for the server."""
    if proxy_url:
        return _parse(proxy_url, "The cluster's `proxy-url`")

    def variable(name: str) -> str:
        return environ.get(name.upper()) or environ.get(name, "")

    name = f"{server.scheme}_proxy"
    rules = variable("no_proxy").lower().split(",")
    is_exempt = is_loopback(server) or any(_matches(rule.strip(), server) for rule in rules)
    if is_exempt or not (proxy := variable(name)):
        return None
    return _parse(proxy if "://" in proxy else f"http://{proxy}", name.upper())


def is_loopback(server: URL) -> bool:
    address = _address(server.host or "")
    return address.is_loopback if address else server.host == "localhost"


def _parse(text: str, subject: str) -> URL:
    with contextlib.suppress(ValueError):
        if (url := URL(text)).scheme in _SCHEMES and url.host:
            return url
    fix = "Write it as `http://HOST:PORT`, or with `https` or `socks5`."
    raise InvalidInput.of(f"{subject} is not the address of a proxy.", fix)


def _matches(rule: str, server: URL) -> bool:
    """Tell whether an item of NO_PROXY covers the server. A malformed one covers nothing."""
    host = server.host or ""
    address = _address(host)
    if rule == "*":
        return True
    if "/" in rule:
        try:
            return address is not None and address in ip_network(rule, strict=False)
        except ValueError:
            return False
    if not _address(rule):  # The end of a bare IPv6 address would pass for a port.
        rule = rule.removesuffix(f":{server.port}")
    if address:
        return address == _address(rule.strip("[]"))
    if rule.startswith((".", "*.")):
        return host.endswith(rule.removeprefix("*"))
    return bool(rule) and f".{host}".endswith(f".{rule}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
