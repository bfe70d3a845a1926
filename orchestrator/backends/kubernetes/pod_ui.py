"""Reaches a driver's Spark UI through the API server's `pods/proxy`.

The API server's own errors and the pod's answers arrive alike, and a pod can imitate the former. So
a refusal counts only once an access review, which no pod can answer, has confirmed it.
"""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

import orjson

from orchestrator.backends import driver_ui
from orchestrator.backends.driver_ui import NoUi, UiResponse, UiUnavailable
from orchestrator.backends.kubernetes.addresses import (
    driver_name,
    pod_path,
)
from orchestrator.caching import SingleFlightCache
from orchestrator.kube import Kube
from orchestrator.kube.access_reviews import is_allowed
from orchestrator.records import AttemptRecord

_REVIEW_SECONDS = 2  # However often pods refuse, a namespace's right is reviewed only so often.
_LONGEST_STATUS = 4096
_LONGEST_QUOTE = 200


class PodUi:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._reviews = SingleFlightCache(_REVIEW_SECONDS)

    async def fetch(
        self, attempt: AttemptRecord, target: str, headers: Mapping[str, str]
    ) -> UiResponse:
        driver_ui.check_request(attempt, target)
        if attempt.ui_port is None:
            raise NoUi(
                "The job has turned its Spark UI off, or given it no fixed port.",
                remedy="Remove `spark.ui.enabled: false` or `spark.ui.port: 0` from its conf.",
            )
        pod = pod_path(attempt.namespace, driver_name(attempt.name))
        root = f"{pod}:{attempt.ui_port}/proxy"
        sent = {**headers, **driver_ui.UNCOMPRESSED}
        async with self._kube.get_raw(root + target, sent, driver_ui.TIME_LIMIT) as response:
            answer = await driver_ui.read_response(response)
        if (message := _status_message(answer)) is None:
            prefix = urlsplit(self._kube.url).path.rstrip("/")
            return await asyncio.to_thread(_without_root, answer, prefix, root)
        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            await self._require_right(attempt.namespace)
        raise UiUnavailable(
            f"The driver's Spark UI does not answer: {message[:_LONGEST_QUOTE]}",
            remedy="Wait for Spark to start. If it has, let the cluster's control plane reach "
            f"port {attempt.ui_port} of pods.",
        )

    async def _require_right(self, namespace: str) -> None:
        """Raise NoUi if Berth lacks the right. The review also renews stale credentials."""
        if not await self._reviews.get(
            namespace, lambda: is_allowed(self._kube, "get", "pods/proxy", namespace)
        ):
            raise NoUi(
                f"Berth may not get pods/proxy in {namespace}, so it cannot reach the Spark UI.",
                remedy=f"Bind a Role with this right in {namespace} to Berth's user.",
            )


def _status_message(answer: UiResponse) -> str | None:
    """Return the message of an error that has the form of the API server's."""
    if answer.status >= HTTPStatus.BAD_REQUEST and len(answer.body) <= _LONGEST_STATUS:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if (status := orjson.loads(answer.body))["kind"] == "Status":
                return str(status["message"])
    return None


def _without_root(answer: UiResponse, prefix: str, root: str) -> UiResponse:
    """Take out what the API server has put before links. `prefix` is the path of its own URL."""
    added = rf"(?:(?:https?:)?//[\w.:\[\]-]{{1,300}})?(?:{re.escape(prefix)})?{re.escape(root)}"
    headers, body = dict(answer.headers), answer.body
    if "location" in headers:
        headers["location"] = re.sub(f"^{added}", "", headers["location"])
    if headers.get("content-type", "").startswith("text/html"):
        body = re.sub(f'="{added}'.encode(), b'="', body)
        headers.pop("content-length", None)
    return UiResponse(answer.status, headers, body)
