from orchestrator.access.rate_limit import MOST_BUCKETS, RateLimit


def test_a_burst_is_allowed_and_then_the_rate():
    limit = RateLimit()
    times = 0, 0, 0, 0.5, 1, 1, 60, 60, 60
    allowed = [now for now in times if limit.allows("a", now, per_second=1, burst=2)]
    assert allowed == [0, 0, 1, 60, 60]


def test_only_idle_buckets_are_forgotten():
    limit = RateLimit()

    def allows(key):
        return limit.allows(key, 0, per_second=1, burst=1)

    assert (allows("idle"), allows("busy")) == (True, True)
    assert not any(allows(other) and allows("busy") for other in range(MOST_BUCKETS))
    assert allows("idle")
