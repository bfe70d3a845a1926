"""Turns the config's `notify` into receivers, with their URLs and secrets from the environment."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.spec.notify import Format, Kind, ReceiverSettings, parse_url
from orchestrator.spec.validation import FaultCollector, InvalidValue

EVERY_QUEUE = ""  # No queue has this name.


class Topic(NamedTuple):
    """One kind of notification, from one queue or from all."""

    kind: Kind
    queue: str

    def covers(self, other: Topic) -> bool:
        return self.kind == other.kind and self.queue in (EVERY_QUEUE, other.queue)


@dataclass(frozen=True)
class Receiver:
    name: str  # All that logs and metrics say of it.
    address: str  # A digest of `url`, or of the name in `urlEnv`.
    topics: frozenset[Topic]
    format: Format
    public_url: str  # Of Berth, for links.
    url: str = field(repr=False)
    secret: bytes | None = field(repr=False)

    def wants(self, topic: Topic) -> bool:
        return any(own.covers(topic) for own in self.topics)


def resolve_receivers(
    config: Config, environ: Mapping[str, str], own_url: str
) -> tuple[Receiver, ...]:
    """Return the config's receivers, or raise InvalidInput if a variable is missing or wrong.

    `own_url` is for links, if the config has no `publicUrl`.
    """
    collector, receivers = FaultCollector(), []
    public_url = (config.public_url or own_url).rstrip("/")
    for index, (name, settings) in enumerate(zip(names_of(config), config.notify, strict=True)):
        url, secret = settings.url or "", None
        if settings.url_env:
            with collector.at("notify", index, "urlEnv"):
                url = _url_in(settings.url_env, environ)
        if settings.secret_env:
            with collector.at("notify", index, "secretEnv"):
                secret = _value_of(settings.secret_env, environ).encode(errors="surrogateescape")
        queues = settings.queues or (EVERY_QUEUE,)
        topics = frozenset(Topic(Kind(kind), queue) for kind in settings.on for queue in queues)
        address = _address_of(settings)
        receivers.append(Receiver(name, address, topics, settings.format, public_url, url, secret))
    if collector.faults:
        raise InvalidInput(collector.faults)
    return tuple(receivers)


def names_of(config: Config) -> list[str]:
    """Return each receiver's own name, or else one that does not depend on their order."""
    sharing = Counter(_address_of(each) for each in config.notify if not each.name)

    def name_of(settings: ReceiverSettings) -> str:
        address = _address_of(settings)
        if sharing[address] > 1:
            address = _digest(settings.model_dump_json())
        return settings.name or f"{settings.format}-{address[:8]}"

    return [name_of(each) for each in config.notify]


def _address_of(settings: ReceiverSettings) -> str:
    return _digest(settings.url or f"${settings.url_env}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _value_of(variable: str, environ: Mapping[str, str]) -> str:
    # A Secret that was made with `echo` ends in a newline, which its other user would not expect.
    if value := environ.get(variable, "").strip():
        return value
    problem = f"${variable} is {'empty' if variable in environ else 'not set'} for Berth."
    raise InvalidValue.of(problem, f"Export {variable} where the server runs, and start it again.")


def _url_in(variable: str, environ: Mapping[str, str]) -> str:
    value = _value_of(variable, environ)
    try:
        return parse_url(value)
    except InvalidValue as refusal:
        problem = f"${variable} does not hold a valid URL."
        raise InvalidValue.of(problem, refusal.faults[0].fix) from None
