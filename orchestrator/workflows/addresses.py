"""Builds a server's URL from the fields of a connection, and a job's address on its web page."""

from __future__ import annotations

from urllib.parse import quote

from yarl import URL

from orchestrator.errors import InvalidInput


def server_url(name: str, host: str | None, scheme: str | None, port: int | None) -> str:
    """Return the URL of the connection `name`, whose host is a host's name or a whole URL."""
    fix = "Set its host to the server's URL, such as https://berth.example.com."
    if not (host := (host or "").strip()):
        raise InvalidInput.of(f"The connection {name!r} has no host.", fix)
    if host.startswith("unix:"):
        return host
    try:
        url = URL(host if "://" in host else f"{scheme or 'http'}://{host}")
        url = url.with_port(port) if port and url.explicit_port is None else url
    except ValueError:
        url = URL()
    # The host is not quoted, in case a token was pasted there.
    if url.scheme not in ("http", "https") or not url.host or url.query_string or url.fragment:
        raise InvalidInput.of(f"The connection {name!r} does not make an HTTP URL.", fix)
    if url.user or url.password:
        problem = f"The host of the connection {name!r} holds a login."
        raise InvalidInput.of(problem, "Remove it, and give the token as the password.")
    return str(url).rstrip("/")


def job_url(page: str, job_id: str) -> str:
    """Return the job's address on the web page at `page`, or "" if no browser can open that."""
    if not page.startswith(("http://", "https://")):
        return ""
    return f"{page.rstrip('/')}/#/jobs/{quote(job_id, safe='')}"
