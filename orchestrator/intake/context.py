"""What a use case is given."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.access.identity import Grant
from orchestrator.clock import Clock
from orchestrator.platform import Platform
from orchestrator.status import Action
from orchestrator.store import Store


@dataclass(frozen=True)
class RequestContext:
    """Who asks, and the platform that was in force when they did."""

    caller: Grant
    platform: Platform
    store: Store
    clock: Clock

    def own_key(self, key: str) -> str:
        """Return an idempotency key as it is stored, so that it finds no other user's job."""
        return f"{self.caller.user or ''}\n{key}"

    def action(self, kind: str, detail: str = "") -> Action:
        """Return the record of something that the caller does now."""
        return Action(type=kind, user=self.caller.user, time=self.clock.now(), detail=detail)
