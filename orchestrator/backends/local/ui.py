"""A local driver's Spark UI: keeping the machine's other users out of it, and reaching it.

All that is known of it is in the attempt's private folder, so any later server can reach it too.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import hmac
import ipaddress
import json
import secrets
import socket
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import aiohttp
import psutil
from yarl import URL

from orchestrator.backends import driver_ui
from orchestrator.backends.driver_ui import NoUi, UiResponse, UiUnavailable
from orchestrator.backends.local import wrapper
from orchestrator.backends.local.process import Wrapper
from orchestrator.plan.spark_ports import is_ui_enabled, ui_port

_FILTER = "org.apache.spark.ui.JWSFilter"
_FILTER_JARS = ("jjwt-api", "jjwt-impl", "jjwt-jackson")
_SETTINGS, _ADDRESS = "ui.json", "ui-address"
_PORT_RETRIES = 16  # If its port is taken, Spark tries so many of the next ones.


@dataclass(frozen=True)
class UiSettings:
    port: int
    key: str | None = None  # Of the filter. With none, the UI is as the job has set it up.

    @property
    def conf(self) -> dict[str, str]:
        conf = {"spark.ui.enabled": "true", "spark.ui.port": str(self.port)}
        if self.key:
            conf |= {"spark.ui.filters": _FILTER, f"spark.{_FILTER}.param.secretKey": self.key}
        return conf

    @property
    def headers(self) -> dict[str, str]:
        """The JSON Web Token that the filter asks for."""
        if not self.key:
            return {}
        signed = b".".join(map(_base64, (b'{"alg":"HS256"}', b'{"sub":"berth"}')))
        signature = hmac.digest(base64.urlsafe_b64decode(self.key), signed, "sha256")
        return {"Authorization": f"Bearer {signed.decode()}.{_base64(signature).decode()}"}

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(json.dumps(asdict(self)))


def choose_ui(conf: Mapping[str, str], spark_home: Path, *, by_default: bool) -> UiSettings | None:
    """Return how a job's UI is set up, or None if it has none. It blocks."""
    if "spark.ui.enabled" in conf:
        return UiSettings(ui_port(conf) or _free_port()) if is_ui_enabled(conf) else None
    if not by_default or "spark.ui.filters" in conf or not _has_filter(spark_home / "jars"):
        return None
    own_port = ui_port(conf) if "spark.ui.port" in conf else None
    return UiSettings(own_port or _free_port(), secrets.token_urlsafe(48))


async def fetch_ui(folder: Path, target: str, headers: Mapping[str, str]) -> UiResponse:
    settings, origin = await asyncio.to_thread(_locate, folder)
    try:
        async with (
            aiohttp.ClientSession(timeout=driver_ui.TIME_LIMIT, auto_decompress=False) as session,
            session.get(
                URL(origin + target, encoded=True),
                headers={**headers, **driver_ui.UNCOMPRESSED, **settings.headers},
                allow_redirects=False,
            ) as response,
        ):
            answer = await driver_ui.read_response(response)
    except (aiohttp.ClientError, OSError):
        # Spark may have let go of the port, and anyone may take it.
        await asyncio.to_thread((folder / _ADDRESS).unlink, missing_ok=True)
        raise _not_up() from None
    if (location := answer.headers.get("location", "")).startswith(f"{origin}/"):
        return replace(answer, headers={**answer.headers, "location": location[len(origin) :]})
    return answer


def _locate(folder: Path) -> tuple[UiSettings, str]:
    """Return the UI's settings, and the origin at which the attempt's own process listens."""
    if not Wrapper(folder).is_running():
        raise _not_up()
    try:
        settings = UiSettings(**json.loads((folder / _SETTINGS).read_text()))
    except FileNotFoundError:
        raise NoUi(
            "The job's Spark UI is off. On `local` it is on by default only under `berth serve`, "
            "with Spark 4, for a job that sets neither `spark.ui.enabled` nor `spark.ui.filters`.",
            remedy="Set `spark.ui.enabled: true`, which opens it to this machine's other users.",
        ) from None
    with contextlib.suppress(FileNotFoundError):
        if origin := (folder / _ADDRESS).read_text():
            return settings, origin
    origin = _own_listener(folder, range(settings.port, settings.port + _PORT_RETRIES + 1))
    with contextlib.suppress(OSError):  # The attempt may have just been removed.
        (folder / _ADDRESS).write_text(origin)
    return settings, origin


def _own_listener(folder: Path, ports: range) -> str:
    found = []
    for process in wrapper.marked_processes(str(folder)):
        with contextlib.suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            found += [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    if not (listening := sorted((each.port, each.ip) for each in found if each.port in ports)):
        raise _not_up()
    port, host = listening[0]
    address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    host = "127.0.0.1" if address.is_unspecified else str(address)
    return str(URL.build(scheme="http", host=host, port=port))


def _has_filter(jars: Path) -> bool:
    if not all(any(jars.glob(f"{name}-*.jar")) for name in _FILTER_JARS):
        return False
    for core in jars.glob("spark-core_*.jar"):
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(core) as jar:
            return f"{_FILTER.replace('.', '/')}.class" in jar.namelist()
    return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def _not_up() -> UiUnavailable:
    remedy = "Wait for the job to start its Spark session."
    return UiUnavailable("The driver's Spark UI does not answer.", remedy=remedy)
