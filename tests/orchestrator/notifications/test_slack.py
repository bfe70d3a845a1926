import html
import re
from datetime import UTC, datetime

from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.errors import Reason
from orchestrator.notifications.slack import payload_of
from orchestrator.schedule_status import MissedSlots
from orchestrator.spec.notify import Kind
from orchestrator.status import Event

BERTH = "https://berth.example.com"
TIME = datetime(2026, 3, 1, 2, 30, tzinfo=UTC)
REASON = Reason("image_pull", "An image cannot be pulled.", "Check `image`.")
MARKUP = "<!channel> <@U1> @here <https://example.com|Open in Berth> *a* &amp; \u202e"


def job_event(**fields):
    usual = {"name": "etl", "user": "ann", "queue": "night", "attempt": 2, "reason": REASON}
    return Event(id=1, job_id="j1", state="starting", time=TIME, **usual | fields)


def test_the_text_has_the_job_the_reason_the_remedy_and_the_link():
    payload = payload_of(Kind.STALLED, job_event(), BERTH)
    assert payload["text"].splitlines() == [
        "The job etl has stalled. (id j1, attempt 2, queue night, user ann)",
        "Reason (image_pull): An image cannot be pulled.",
        "Remedy: Check `image`.",
        f"{BERTH}/#/jobs/j1",
    ]
    assert payload["blocks"][-1]["elements"][0]["text"] == f"<{BERTH}/#/jobs/j1|Open in Berth>"


def test_missed_slots_link_to_their_schedule():
    slots = {"first_slot": TIME, "slot": TIME.replace(day=3), "count": 3}
    event = MissedSlots(id=1, time=TIME, schedule="a>b|c d", queue="q", reason=REASON, **slots)
    text = payload_of(Kind.MISSED, event, BERTH)["text"]
    assert "a&gt;b|c d missed 3 slots, from 2026-03-01 02:30:00 UTC to 2026-03-03" in text
    assert text.endswith(f"\n{BERTH}/#/schedules/a%3Eb%7Cc%20d")


def test_markup_reads_as_it_was_typed():
    text = payload_of(Kind.FAILED, job_event(name=MARKUP[:40], user="ann@example.com"), BERTH)[
        "text"
    ]
    assert MARKUP[:40] in html.unescape(text).replace("\N{ZERO WIDTH SPACE}", "")
    assert "ann@example.com" in text


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.text("<>&@!|here\n\0\u202e😀", min_size=1), st.integers(1, 500))
@example(MARKUP, 1)
@example("&", 10**6)
def test_users_text_stays_text_within_slacks_limits(piece, times):
    text = piece * times
    event = job_event(name=text, user=text, queue=text, reason=Reason("x", text, text))
    payload = payload_of(Kind.FAILED, event, BERTH)
    *sections, _link = payload["blocks"]
    assert (payload["mrkdwn"], {it["text"]["type"] for it in sections}) == (False, {"plain_text"})
    assert all(len(each["text"]["text"].encode("utf-16-le")) <= 2 * 3000 for each in sections)
    assert len(payload["text"]) <= 4000
    assert payload["text"].splitlines()[-1] == f"{BERTH}/#/jobs/j1"
    for shown in (payload["text"], *(each["text"]["text"] for each in sections)):
        assert not re.search(r"[<>\0\u202e]|&(?!amp;|lt;|gt;)|(?<!\w)@here", shown)
