import asyncio
import itertools

import pytest

from orchestrator import caching
from orchestrator.caching import SingleFlightCache


def computing(results):
    results = iter(results)

    async def compute():
        if isinstance(result := next(results), Exception):
            raise result
        return result

    return compute


async def test_callers_share_a_result_until_it_is_cleared():
    cache, compute = SingleFlightCache(), computing(itertools.count(1))
    assert await asyncio.gather(*(cache.get(key, compute) for key in "aab")) == [1, 1, 2]
    cache.clear()
    assert await cache.get("a", compute) == 3


async def test_a_failure_is_not_kept():
    cache, compute = SingleFlightCache(), computing([KeyError(), "fits"])
    with pytest.raises(KeyError):
        await cache.get("a", compute)
    assert [await cache.get("a", compute), await cache.get("a", compute)] == ["fits", "fits"]


async def test_results_expire_and_the_oldest_make_room(monkeypatch):
    monkeypatch.setattr(caching, "_MOST_ENTRIES", 2)
    for cache, expected in [
        (SingleFlightCache(0), [1, 2, 3, 4, 5]),
        (SingleFlightCache(), [1, 2, 3, 3, 4]),
    ]:
        compute = computing(itertools.count(1))
        assert [await cache.get(key, compute) for key in "abcca"] == expected
