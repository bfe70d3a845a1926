"""Pure: the origin at which a job's Spark UI is served."""

from __future__ import annotations

from urllib.parse import urlsplit

from yarl import URL

from orchestrator.errors import BadRequest, Conflict, Forbidden
from orchestrator.spec import Config

_ID = "{id}"


def ui_origin(config: Config, job_id: str, api_host: str, ui_port: int | None) -> str:
    """Return the origin for a link. `api_host` is the `Host` by which the caller reached Berth."""
    if ui_port is None:
        raise Conflict(
            "This server does not serve Spark UIs.",
            remedy="Start `berth serve` with --ui-port. In the chart, set `ui.enabled: true`.",
            code="no_ui_port",
        )
    own = _address(api_host)
    if config.ui_url:
        origin = config.ui_url.replace(_ID, job_id).rstrip("/")
    else:
        origin = str(URL.build(scheme="https" if config.tls else "http", host=own[0], port=ui_port))
    if _address(urlsplit(origin).netloc) == own:
        raise Conflict(
            f"The Spark UI would be at {origin}, as Berth is, where a job could read your token.",
            remedy="Set `uiUrl` in the config to another host or port, which leads to --ui-port.",
            code="ui_on_own_origin",
        )
    return origin


def require_own_host(config: Config, job_id: str, host: str) -> None:
    """If each job has an origin of its own, refuse to serve one job's pages at any other."""
    if config.ui_url and _ID in config.ui_url:
        wanted = urlsplit(config.ui_url.replace(_ID, job_id)).hostname
        if _address(host)[0] != wanted:
            remedy = "Use the link as Berth gave it. A proxy on the way must keep the Host header."
            raise Forbidden(f"This job's Spark UI is served only at {wanted}.", remedy=remedy)


def _address(host: str) -> tuple[str, int | None]:
    """Return a name and a port. Default ports count as one, as a proxy may hide the scheme."""
    try:
        url = URL(f"//{host}")
        name, port = url.raw_host, url.explicit_port
        if name:
            URL.build(host=name)  # It refuses characters that no host has.
            return name.lower(), None if port in (80, 443) else port
    except ValueError:
        pass
    raise BadRequest("The Host header is not a host and a port.", remedy="Send one that is.")
