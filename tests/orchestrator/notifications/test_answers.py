from datetime import UTC, datetime

import pytest

from orchestrator.notifications.answers import failure_of

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("Sun, 01 Mar 2026 12:02:00 GMT", 120),
        ("Sun, 01 Mar 2020 12:02:00 GMT", 0),
        ("9" * 400, 3600),
        ("", 0),
        ("-1", 0),
        ("nan", 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_read_in_both_forms_and_bounded(header, seconds):
    assert failure_of(429, header, b"", NOW).retry_after == seconds


@pytest.mark.parametrize("status", [301, 408, 429, 502, 503, 504])
def test_an_answer_about_the_receiver_never_puts_the_message_in_doubt(status):
    assert failure_of(status, "", b"", NOW).tries_before_doubt is None


def test_only_the_name_of_an_error_is_quoted():
    assert failure_of(404, "", b"no_service", NOW).message == "It answered 404 (no_service)."
    assert failure_of(404, "", b"Cannot POST /hidden", NOW).message == "It answered 404."
