from datetime import UTC, datetime

import pytest

from orchestrator.snapshots.coverage import describe_unseen, why_stale
from tests.support.autoscalers import status_config_map

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("updated", "cause"),
    [
        ("2026-03-01 11:59:50.123456789 +0000 UTC", None),
        ("2026-03-01 06:59:50 -0500 EST m=+81.5", None),
        ("2026-03-01T11:59:50Z", None),
        ("2026-03-01 12:05:00 +0000 UTC", None),
        ("2026-03-01 12:30:00.5 +0100 CET", "dates from 2026-03-01 11:30 UTC"),
        ("2026-13-01 12:00:00 +0000 UTC", "can't be read"),
        ("0001-01-01 00:00:00 +0100 CET", "can't be read"),
        ("yesterday", "can't be read"),
    ],
)
def test_the_status_is_judged_by_its_own_time(updated, cause):
    why = why_stale(status_config_map(updated), NOON)
    assert cause in why if cause else why is None


def test_a_status_with_no_time_counts_as_fresh():
    assert why_stale({"metadata": {}}, NOON) is None


def test_unseen_kinds_share_one_line():
    line = describe_unseen({"NodePool": "forbidden", "ConfigMap": "stale", "CSINode": "forbidden"})
    assert "NodePool, CSINode (forbidden); ConfigMap (stale)." in line
