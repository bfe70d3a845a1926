"""Berth runs Spark jobs on Kubernetes, or on a laptop, and never leaves one in limbo.

The names here, and those of `orchestrator.check`, are the package's public interface.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from orchestrator.errors import (
    BerthError,
    Conflict,
    Forbidden,
    InvalidInput,
    NotFound,
    Reason,
    Unavailable,
)

if TYPE_CHECKING:
    from orchestrator.client import BlockingClient, Client
    from orchestrator.status import Event, JobStatus, State

__all__ = [
    "BerthError",
    "BlockingClient",
    "Client",
    "Conflict",
    "Event",
    "Forbidden",
    "InvalidInput",
    "JobStatus",
    "NotFound",
    "Reason",
    "State",
    "Unavailable",
]


def __getattr__(name: str) -> Any:
    """Load the client on first use, so that `berth --help` doesn't wait for aiohttp."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "client" if name.endswith("Client") else "status"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
