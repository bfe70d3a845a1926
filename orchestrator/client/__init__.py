"""The Python clients: one for asyncio, and one that blocks."""

from orchestrator.client.asynchronous import Client
from orchestrator.client.blocking import BlockingClient

__all__ = ["BlockingClient", "Client"]
