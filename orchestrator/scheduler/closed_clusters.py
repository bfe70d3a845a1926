"""The clusters that are drained or lost, as the leader last read them."""

from __future__ import annotations

from orchestrator.status import Action
from orchestrator.store import Store


class ClosedClusters:
    """It belongs to the event loop, and only the scheduler's loop refreshes it."""

    def __init__(self) -> None:
        self.drained: dict[str, Action] = {}  # By name, who closed it. Lost ones are here too.
        self.lost: dict[str, Action] = {}

    async def refresh(self, store: Store) -> bool:
        """Read them again, and return whether the lost ones have changed."""
        stored, before = await store.clusters.get_all(), self.lost
        self.drained = {name: it.actions[-1] for name, it in stored.items() if it.state != "open"}
        self.lost = {name: it.actions[-1] for name, it in stored.items() if it.state == "lost"}
        return self.lost != before
