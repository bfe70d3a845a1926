"""Says which kinds a snapshot or a live view covers in full, and why it can't vouch for others."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from orchestrator.spec.fields import Json
from simulator.model.listing import INFO_KIND

FORBIDDEN = "forbidden"
NO_ANSWER = "the API server does not answer for it"
# The autoscaler's own health check gives up on it after as long.
STATUS_LIFETIME = timedelta(minutes=10)

_LAST_UPDATED = "cluster-autoscaler.kubernetes.io/last-updated"
# Go's `2006-01-02 15:04:05.999999999 -0700 MST`, or RFC 3339.
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)")


def snapshot_info(kinds: Iterable[str], unseen: Mapping[str, str]) -> Json:
    """Return the object that tells the simulator that `kinds` are whole, but for the `unseen`."""
    return {
        "apiVersion": "berth.dev/v1",
        "kind": INFO_KIND,
        "metadata": {"name": "berth"},
        "listed": [kind for kind in kinds if kind not in unseen],
        "unseen": dict(unseen),
    }


def describe_unseen(unseen: Mapping[str, str]) -> str:
    """Name all of the kinds in one line, grouped by cause."""
    kinds_by_cause = defaultdict(list)
    for kind, cause in unseen.items():
        kinds_by_cause[cause].append(kind)
    groups = "; ".join(f"{', '.join(kinds)} ({cause})" for cause, kinds in kinds_by_cause.items())
    fix = " `berth doctor` names the missing rights." if FORBIDDEN in kinds_by_cause else ""
    return f"Verdicts leave out what Berth can't see: {groups}.{fix}"


def why_stale(status: Json, now: datetime) -> str | None:
    """Say why cluster-autoscaler's status ConfigMap can't be taken as current, if it can't."""
    stated = (status["metadata"].get("annotations") or {}).get(_LAST_UPDATED)
    if stated is None:
        return None
    if (updated := _parse_time(stated)) is None:
        return "the time of cluster-autoscaler's status can't be read"
    if now - updated > STATUS_LIFETIME:
        return f"cluster-autoscaler's status is stale: it dates from {updated:%Y-%m-%d %H:%M} UTC"
    return None


def _parse_time(text: str) -> datetime | None:
    if not (found := _TIME.match(text)):
        return None
    try:
        return datetime.fromisoformat("{}T{}{}".format(*found.groups())).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
