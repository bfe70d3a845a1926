"""Pure: what may pass between a browser and a driver's Spark UI, and in what form.

`prefix` is the path at which the proxy serves the UI, and `target` a raw path and query below it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import unquote

from orchestrator.backends.driver_ui import UiResponse, is_plain
from orchestrator.errors import BerthError, Forbidden

_REQUEST_HEADERS = ("Accept", "Accept-Language")
_RESPONSE_HEADERS = (
    "content-type",
    "content-encoding",
    "content-disposition",
    "content-security-policy",
)
_HEADER_VALUE = re.compile(r"[ -~]{1,2048}")
_MOST_LINKS = 100_000  # Of one page. Each that is rewritten makes the page longer.
_KILL = re.compile(r"[/\\]kill(?![\w-])", re.IGNORECASE)
# Each of Spark's pages names the path that its links start with.
_LINK_ROOT = re.compile(rb"setUIRoot\('([\w~@:+=,./%-]{1,500})'\)")
# Spark's tables save their state under the page's path, where other jobs' pages would find the
# ticket. So this goes after the script that every page loads.
_COMMON_SCRIPT = "/static/webui.js"
_KEEP_TICKET_OUT_OF_STORAGE = rb"""
;for (const name of ["getItem", "setItem", "removeItem"]) {
  const method = Storage.prototype[name];
  Storage.prototype[name] = function (key, ...rest) {
    return method.call(this, String(key).replace(/\/ui\/[^/]+/, ""), ...rest);
  };
}
"""


class RedirectRefused(BerthError):
    code = "ui_redirect_refused"
    status = 502


def refuse_kill(target: str) -> None:
    """Raise Forbidden for a path that kills a job or a stage, which Spark may do even on a GET.

    A spelling that this misses is not plain, and so no backend sends it.
    """
    if _KILL.search(unquote(target.partition("?")[0])):
        remedy = "To stop the whole job, use Cancel on Berth's page, or `berth cancel`."
        raise Forbidden("Berth's proxy lets no one kill work.", remedy=remedy, code="kill_blocked")


def request_headers(sent: Mapping[str, str], prefix: str) -> dict[str, str]:
    return _only(sent, _REQUEST_HEADERS) | {"X-Forwarded-Context": prefix}


def for_browser(answer: UiResponse, target: str, prefix: str) -> UiResponse:
    """Return the answer with only harmless headers, and with its links under the prefix."""
    headers, body = _only(answer.headers, _RESPONSE_HEADERS), answer.body
    if answer.status // 100 == 3 and "location" in answer.headers:
        headers["location"] = prefix + _redirect(answer.headers["location"], target, prefix)
    if answer.status == HTTPStatus.OK and target.startswith("/static/"):
        headers["cache-control"] = "private, max-age=3600"  # Spark would resend them for each page.
        if target.partition("?")[0] == _COMMON_SCRIPT and "content-encoding" not in headers:
            body += _KEEP_TICKET_OUT_OF_STORAGE
    elif headers.get("content-type", "").startswith("text/html"):
        body = _with_link_root(body, prefix.encode())
    return UiResponse(answer.status, headers, body)


def _only(headers: Mapping[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: headers[name] for name in names if _HEADER_VALUE.fullmatch(headers.get(name, ""))}


def _redirect(location: str, target: str, prefix: str) -> str:
    """Return the target that a redirect leads to, or raise if that is not within the UI."""
    path, mark, query = target.partition("?")
    # Spark has just these two redirects, before which it may put `spark.ui.proxyBase`.
    usual = "/jobs/" if path == "/" else f"{path}/"
    if location.partition("?")[0].endswith(usual):
        return usual + mark + query
    if is_plain(within := location.removeprefix(prefix)):
        return within
    raise RedirectRefused(
        "The driver redirects to an address outside its Spark UI.",
        remedy="Run the job without `spark.ssl.ui.enabled`, or a login in `spark.ui.filters`.",
    )


def _with_link_root(page: bytes, prefix: bytes) -> bytes:
    """Move the links of a job with `spark.ui.proxyBase`, which Spark uses in place of ours."""
    if not (found := _LINK_ROOT.search(page)) or found[1] == prefix:
        return page
    # The API server writes the quotes within an attribute as `&#39;`.
    link = rb"""(?<=["';])%s(?=[/"'&])""" % re.escape(found[1])
    return re.sub(link, prefix, page, count=_MOST_LINKS)
