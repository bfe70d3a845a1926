"""The metrics of notifications. A receiver is labelled by its name, and never by its URL."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge

_REFUSED, _EXPIRED = "refused", "expired"


class NotificationMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        counter = functools.partial(Counter, namespace="berth", registry=registry)
        gauge = functools.partial(
            Gauge, labelnames=["receiver"], namespace="berth", registry=registry
        )
        causes = ["receiver", "cause"]
        self._delivered = counter(
            "notifications_delivered", "Those that a receiver accepted.", ["receiver", "kind"]
        )
        self._failures = counter("notification_failures", "Requests that failed.", causes)
        self._dropped = counter("notifications_dropped", "Those never to be delivered.", causes)
        self._up = gauge("notification_receiver_up", "0 if the last request to it failed.")
        self._backlog = gauge("notification_backlog", "Notifications that wait for delivery.")
        self._lag = gauge("notification_lag_seconds", "The age of the oldest of those.")

    @contextlib.contextmanager
    def delivering(self, receiver: str) -> Iterator[None]:
        """Show the receiver for as long as the block lasts."""
        self._up.labels(receiver).set(1)
        for cause in (_REFUSED, _EXPIRED):  # `increase` misses a counter that first appears at 1.
            self._dropped.labels(receiver, cause)
        try:
            yield
        finally:
            self._up.remove(receiver)

    def record_delivery(self, receiver: str, kind: str) -> None:
        self._delivered.labels(receiver, kind).inc()
        self._up.labels(receiver).set(1)

    def record_failure(self, receiver: str, cause: str) -> None:
        self._failures.labels(receiver, cause).inc()
        self._up.labels(receiver).set(0)

    def record_refusal(self, receiver: str) -> None:
        self._dropped.labels(receiver, _REFUSED).inc()

    def record_expiry(self, receiver: str, count: int) -> None:
        self._dropped.labels(receiver, _EXPIRED).inc(count)

    def describe_backlogs(self, count_and_lag: Mapping[str, tuple[int, float]]) -> None:
        self._backlog.clear()
        self._lag.clear()
        for receiver, (count, lag) in count_and_lag.items():
            self._backlog.labels(receiver).set(count)
            self._lag.labels(receiver).set(lag)
