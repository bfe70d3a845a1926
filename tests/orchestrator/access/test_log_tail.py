import pytest

from orchestrator.access.log_tail import LogTail
from orchestrator.access.redaction import Redactor
from tests.support.specs import plan_of

SECRET = b"hunter2-correct-horse"


@pytest.mark.parametrize(
    ("most", "expected"),
    [
        (99, b"first\nthe [redacted]"),
        (14, b"the [redacted]"),
        (17, b"the [redacted]"),
        (5, b"cted]"),
    ],
)
def test_it_keeps_whole_last_lines_and_no_part_of_a_secret(most, expected):
    tail = LogTail(Redactor.for_plan(plan_of(env={"DB_PASSWORD": SECRET.decode()})), most)
    for byte in b"first\nthe " + SECRET:
        tail.feed(bytes([byte]))
    assert tail.finish() == expected
