"""Pure: reads a libpq URL, with the parameters that asyncpg does not know.

asyncpg reads the credentials and the TLS parameters, and sends any name that it doesn't know to the
server as a setting. So the rest of libpq's are taken out here, to be applied or refused. No error
quotes a value, since a password that lacks its percent-encoding can end up in any of them.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlencode

from orchestrator.errors import InvalidInput

SocketOption = tuple[int, int, int]

_URL = re.compile(
    r"[^:]+://(?:(?P<account>[^/?]*)@)?(?P<hosts>[^/?]*)/?(?P<name>[^?@]*)(?:\?(?P<query>.*))?"
)
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)]|(?P<name>/.*|[^:]*))(?::(?P<port>\d*))?")
_VARIABLES = {
    "application_name": "PGAPPNAME",
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "gssencmode": "PGGSSENCMODE",
    "options": "PGOPTIONS",
    "require_auth": "PGREQUIREAUTH",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
}
_TCP_OPTIONS = {
    "keepalives_idle": "TCP_KEEPIDLE",
    "keepalives_interval": "TCP_KEEPINTVL",
    "keepalives_count": "TCP_KEEPCNT",
    "tcp_user_timeout": "TCP_USER_TIMEOUT",
}
# The values that Berth can live up to. It refuses the others, most of which ask for a protection.
_ACCEPTED = {
    "channel_binding": ("disable", "prefer", "require"),
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "target_session_attrs": ("any", "primary", "read-write"),
    **dict.fromkeys(
        ("hostaddr", "replication", "require_auth", "requirepeer", "requiressl", "sslcrldir"), ()
    ),
}
# These change nothing for a client that speaks UTF-8 to the one server that takes writes.
_IGNORED = ("client_encoding", "gssdelegation", "load_balance_hosts", "sslcompression", "sslsni")
_CONNECT_SECONDS = 5
_LARGEST = 32767  # Of Linux's keepalive times.


@dataclass(frozen=True)
class Url:
    dsns: tuple[str, ...] = field(repr=False)  # For asyncpg, one for each host.
    connect_timeout: float | None  # For each host.
    socket_options: tuple[SocketOption, ...]


def read_url(url: str, environment: Mapping[str, str], system_roots: str | None) -> Url:
    """Raise InvalidInput if Berth cannot do as the URL asks.

    `system_roots` is the file of the certificate authorities that this machine trusts.
    """
    if not (parts := _URL.fullmatch(url)):
        raise malformed()
    given = {key: environment[name] for key, name in _VARIABLES.items() if environment.get(name)}
    try:
        given |= parse_qsl(parts["query"] or "", strict_parsing=True)
    except ValueError:
        raise malformed() from None
    _require_accepted(given)
    timeout = _number(given, "connect_timeout", _CONNECT_SECONDS)
    options = _socket_options(given)
    hosts = _hosts(parts["hosts"], given)
    passed_on = _for_asyncpg(given, system_roots)
    account = f"{quote(parts['account'], safe='%:')}@" if parts["account"] else ""
    dsns = (
        f"postgresql://{account}/{parts['name']}?{urlencode(passed_on | host)}" for host in hosts
    )
    return Url(tuple(dsns), timeout if timeout > 0 else None, options)


def malformed(problem: str = "This is no PostgreSQL URL.") -> InvalidInput:
    return _refusal(
        problem,
        "Write `postgresql://USER:PASSWORD@HOST:5432/NAME`, with the password percent-encoded.",
    )


def _require_accepted(given: Mapping[str, str]) -> None:
    for key, accepted in _ACCEPTED.items():
        if key in given and given[key] not in accepted:
            instead = f", or set it to one of: {', '.join(accepted)}" if accepted else ""
            raise _refusal(f"Berth cannot do as `{key}` asks.", f"Leave it out{instead}.")


def _hosts(listed: str, given: Mapping[str, str]) -> list[dict[str, str]]:
    """Return each host and its port as parameters. asyncpg has defaults for those left out."""
    entries, ports = (listed or given.get("host", "")).split(","), given.get("port", "").split(",")
    if len(ports) not in (1, len(entries)):
        raise _refusal("The URL's hosts and ports differ in number.", "Give each host one port.")
    hosts = []
    for entry, usual_port in zip(entries, ports * len(entries), strict=False):
        if not (found := _HOST.fullmatch(entry)):
            raise malformed()
        name = f"[{found['ipv6']}]" if found["ipv6"] else unquote(found["name"])
        host = {"host": name, "port": found["port"] or usual_port}
        if host["port"] and not (host["port"].isdecimal() and int(host["port"]) < 2**16):
            raise malformed()
        hosts.append({key: value for key, value in host.items() if value})
    return hosts


def _socket_options(given: Mapping[str, str]) -> tuple[SocketOption, ...]:
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, int(_number(given, "keepalives", 1) != 0))]
    for key, name in _TCP_OPTIONS.items():
        # As in libpq, 0 leaves the system's default, and so does a system that lacks the option.
        if (value := _number(given, key, 0)) > 0 and hasattr(socket, name):
            options.append((socket.IPPROTO_TCP, getattr(socket, name), value))
    return tuple(options)


def _for_asyncpg(given: Mapping[str, str], system_roots: str | None) -> dict[str, str]:
    taken = {*_ACCEPTED, *_IGNORED, *_TCP_OPTIONS, "connect_timeout", "host", "keepalives", "port"}
    kept = {key: value for key, value in given.items() if key not in taken}
    kept.setdefault("application_name", kept.pop("fallback_application_name", "berth"))
    kept["target_session_attrs"] = "any"  # The connector asks more: that it takes writes.
    if kept.pop("ssl", None) == "true":  # JDBC's form, which libpq takes too.
        kept.setdefault("sslmode", "require")
    # asyncpg has no channel binding. Verifying the certificate and the host's name keeps out the
    # same man in the middle.
    if given.get("channel_binding") == "require" or kept.get("sslrootcert") == "system":
        kept["sslmode"] = "verify-full"
        if kept.get("sslrootcert", "system") == "system":
            if not system_roots:
                problem = "This machine has no file of certificate authorities to verify the host."
                raise _refusal(problem, "Give one as `sslrootcert`.")
            kept["sslrootcert"] = system_roots
    return kept


def _number(given: Mapping[str, str], key: str, default: int) -> int:
    most = {"keepalives_count": 127, "tcp_user_timeout": 2**31 - 1}.get(key, _LARGEST)
    text = given.get(key, str(default)).strip()
    if not re.fullmatch(r"-?\d{1,10}", text) or int(text) > most:
        raise _refusal(f"`{key}` is not a whole number up to {most:,}.", "Mend it in the URL.")
    return int(text)


def _refusal(problem: str, fix: str) -> InvalidInput:
    return InvalidInput.of(problem, fix, path=("database",))
