"""Words an event as a message for a Slack webhook.

Users' text goes only into `plain_text` blocks, where Slack reads no markup, mentions or links, and
into the top-level `text`, with markup off. It is escaped in both.
"""

from __future__ import annotations

import html
import re
from datetime import datetime
from urllib.parse import quote

from orchestrator.schedule_status import MissedSlots
from orchestrator.spec.fields import Json
from orchestrator.spec.notify import Kind
from orchestrator.status import Event

# Slack takes 3,000 characters in a block, and advises at most 4,000 in `text`.
_MAX_NAME, _MAX_PARAGRAPH, _MAX_LINK = 100, 1400, 700
# Control characters other than tab and newline, and those that reorder the text around them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Other programs that take Slack's format, such as Mattermost, act on a bare mention.
_BARE_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_CUT_ENTITY = re.compile(r"&[a-z]*$")


def payload_of(kind: Kind, event: Event | MissedSlots, public_url: str) -> Json:
    if isinstance(event, MissedSlots):
        paragraphs, page = [_missed(event)], f"schedules/{quote(event.schedule, safe='')}"
    else:
        paragraphs, page = [_job(kind, event)], f"jobs/{quote(event.job_id, safe='')}"
    if reason := event.reason:
        paragraphs.append(_escape(f"Reason ({reason.code}): {reason.message}", _MAX_PARAGRAPH))
        if reason.remedy:
            paragraphs.append(_escape(f"Remedy: {reason.remedy}", _MAX_PARAGRAPH))
    if len(link := f"{public_url}/#/{page}") > _MAX_LINK:
        link = f"{public_url}/"
    labelled = {"type": "mrkdwn", "text": f"<{link}|Open in Berth>", "verbatim": True}
    return {
        "text": "\n".join([*paragraphs, link]),
        "blocks": [*map(_plain_block, paragraphs), {"type": "context", "elements": [labelled]}],
        "mrkdwn": False,
        "link_names": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _job(kind: Kind, event: Event) -> str:
    outcome = "has stalled" if kind is Kind.STALLED else kind.value
    name = _escape(event.name, _MAX_NAME)
    details = _details(event, id=event.job_id, attempt=event.attempt, cluster=event.cluster)
    return f"The job {name} {outcome}. {details}"


def _missed(event: MissedSlots) -> str:
    slots = f"its slot of {_time(event.slot)}"
    if event.count > 1:
        slots = f"{event.count:,} slots, from {_time(event.first_slot)} to {_time(event.slot)}"
    return f"The schedule {_escape(event.schedule, _MAX_NAME)} missed {slots}. {_details(event)}"


def _details(event: Event | MissedSlots, **more: object) -> str:
    facts = {**more, "queue": event.queue, "user": event.user}
    listed = (f"{name} {_escape(str(it), _MAX_NAME)}" for name, it in facts.items() if it)
    return f"({', '.join(listed)})"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S %Z}"


def _plain_block(text: str) -> Json:
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _escape(text: str, most: int) -> str:
    """Return text that Slack shows as it is, in at most this many characters."""
    printable = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text[: most + 1])
    escaped = html.escape(_BARE_MENTION.sub("@\N{ZERO WIDTH SPACE}", printable), quote=False)
    return escaped if len(escaped) <= most else f"{_CUT_ENTITY.sub('', escaped[: most - 1])}…"
