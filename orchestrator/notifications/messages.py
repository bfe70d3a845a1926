"""Builds the request that tells a receiver of an event. It holds only what a viewer may see."""

from __future__ import annotations

import functools
import hmac
import uuid
from dataclasses import dataclass

import orjson

from orchestrator.notifications import slack
from orchestrator.notifications.receivers import Receiver
from orchestrator.records import EventRecord
from orchestrator.schedule_status import MissedSlots
from orchestrator.spec.notify import Kind
from orchestrator.status import Event

SIGNATURE, KIND, DELIVERY = "Berth-Signature", "Berth-Event", "Berth-Delivery"
_TEST = "test"


@dataclass(frozen=True)
class Notification:
    """An event of the log that is to be notified."""

    id: int
    kind: Kind
    data: str  # As it is stored, with private text.

    @functools.cached_property
    def event(self) -> Event | MissedSlots:
        """The event as a viewer gets it."""
        if self.kind is Kind.MISSED:
            return MissedSlots.model_validate_json(self.data)
        stored = EventRecord.model_validate_json(self.data)
        return Event.model_validate_json(stored.to_public_json())


@dataclass(frozen=True)
class Message:
    body: bytes
    headers: dict[str, str]


def message_of(notification: Notification, receiver: Receiver) -> Message:
    event, kind = notification.event, notification.kind
    if receiver.format == "slack":
        body = orjson.dumps(slack.payload_of(kind, event, receiver.public_url))
    else:
        body = event.model_dump_json().encode()
    # With the time, since two installations that share a receiver both have an event 1.
    delivery = uuid.uuid5(uuid.NAMESPACE_OID, f"{event.id} {event.time.isoformat()}")
    return _signed(body, kind.value, delivery, receiver)


def trial_message(receiver: Receiver, delivery: uuid.UUID) -> Message:
    """Return a message that is about no event, with which an admin tries a receiver."""
    text = f"This is a test of Berth's notifications, for the receiver {receiver.name}."
    return _signed(orjson.dumps({"text": text}), _TEST, delivery, receiver)


def _signed(body: bytes, kind: str, delivery: uuid.UUID, receiver: Receiver) -> Message:
    headers = {"Content-Type": "application/json", KIND: kind, DELIVERY: str(delivery)}
    if receiver.secret:
        headers[SIGNATURE] = f"sha256={hmac.digest(receiver.secret, body, 'sha256').hex()}"
    return Message(body, headers)
