"""Limits how often something may happen, with a token bucket for each user or address."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable

MOST_BUCKETS = 10_000


class RateLimit:
    """Token buckets by key. Past `MOST_BUCKETS`, it forgets the one that was idle for longest."""

    def __init__(self) -> None:
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def allows(self, key: Hashable, now: float, *, per_second: float, burst: float) -> bool:
        """Take one from the key's bucket, or return False if it is empty."""
        left, then = self._buckets.pop(key, (burst, now))
        left = min(burst, left + (now - then) * per_second)
        is_allowed = left >= 1
        self._buckets[key] = left - is_allowed, now
        if len(self._buckets) > MOST_BUCKETS:
            self._buckets.popitem(last=False)
        return is_allowed
