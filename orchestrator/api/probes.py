"""The routes for liveness and readiness probes."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web

from orchestrator.api.jobs import json_response
from orchestrator.api.responses import Health
from orchestrator.errors import Unavailable
from orchestrator.leader.supervisor import Supervisor
from orchestrator.store import Store


@dataclass(frozen=True)
class ProbeRoutes:
    store: Store
    supervisor: Supervisor

    async def live(self, _: web.Request) -> web.Response:
        return _respond(Health(status="ok"))

    async def ready(self, _: web.Request) -> web.Response:
        """Answer 503 if the database would take no job, or a task that starts jobs is failing.

        It needs no token, so it names the tasks and leaves their errors to the log.
        """
        await self.store.readiness.require()
        failing = self.supervisor.failing
        names = [task.name for task in failing]
        if any(task.is_essential for task in failing):
            message = f"No job can start, as these tasks are failing: {', '.join(names)}."
            remedy = "Berth restarts them. The server's log has the cause."
            raise Unavailable(message, remedy=remedy, code="task_failing")
        return _respond(Health(status="degraded" if names else "ok", failing_tasks=names))


def _respond(health: Health) -> web.Response:
    return json_response(health.model_dump_json(exclude_defaults=True).encode())
