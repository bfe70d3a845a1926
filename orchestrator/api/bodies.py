"""The models of the API's small request bodies, and their reader."""

from __future__ import annotations

import asyncio
from typing import Any, TypeVar

from aiohttp import web
from pydantic import Field

from orchestrator.errors import InvalidInput
from orchestrator.spec.fields import Line, Model, empty_map
from orchestrator.spec.parsers.job import Arguments, Priority
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.validation import FaultCollector

M = TypeVar("M", bound=Model)


class Rerun(Model):
    """What the new job is to have that the old one did not."""

    args: Arguments | None = Field(default=None, description="They replace the job's own.")
    set: dict[Line, Any] = empty_map()

    @property
    def changes(self) -> dict[str, Any]:
        return self.set if self.args is None else {**self.set, "args": list(self.args)}


class JobPatch(Model):
    """What can be changed in a queued job."""

    priority: Priority


class BackfillRange(Model):
    """The slots to run. Both ends count, and a time with no offset is in the schedule's zone."""

    start: Line = Field(alias="from", description="A date or a time, in ISO 8601.")
    end: Line = Field(alias="to", description="A date stands for its whole day.")


async def read_body(request: web.Request, model: type[M]) -> M:
    """Read a body of JSON or YAML, or raise InvalidInput. An empty one has no fields."""
    return await asyncio.to_thread(_parse, await request.read(), model)


def _parse(body: bytes, model: type[M]) -> M:
    if len(documents := parse_documents(body, None)) > 1:
        raise InvalidInput.of(f"The request holds {len(documents)} documents.", "Send one.")
    collector = FaultCollector()
    parsed = collector.validate(model, documents[0].content if documents else {})
    if collector.faults or parsed is None:
        raise InvalidInput(collector.faults)
    return parsed
