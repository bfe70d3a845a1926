"""Livy's batch API."""

from __future__ import annotations

from aiohttp import web

from orchestrator.intake import Intake
from orchestrator.spec.fields import Json
from orchestrator.store import Store

MODELS: tuple[tuple[type, str], ...] = ()


def routes(store: Store, intake: Intake) -> list[web.RouteDef]:
    return []


def paths() -> Json:
    return {}
