"""The model of a job's `schedule`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from orchestrator.spec.fields import Flag, Model
from orchestrator.spec.parsers import values
from orchestrator.spec.schedules.cron import Timetable, expression, time_zone
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from simulator.rules.overlap import Overlap

LATEST = "latest"
TimeZone = Annotated[str, BeforeValidator(time_zone)]


@accepts(fragments.any_of(fragments.schema_of(values.seconds), fragments.choice(LATEST)))
def _catch_up(value: Any) -> float | str:
    return LATEST if values.text(value).lower() == LATEST else values.seconds(value)


class Schedule(Model):
    """When a job runs, and what happens to a slot that finds it running or that is late."""

    cron: Annotated[str, BeforeValidator(expression)]
    time_zone: TimeZone = "UTC"
    overlap: Annotated[str, BeforeValidator(values.one_of(*map(str, Overlap)))] = "skip"
    catch_up: Annotated[float | Literal["latest"], BeforeValidator(_catch_up)] = 3600
    paused: Flag | None = None

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.cron, self.time_zone)

    @property
    def keeps_only_latest(self) -> bool:
        return self.catch_up == LATEST


@accepts(lambda mapping: fragments.any_of(mapping, fragments.schema_of(expression)))
def schedule_or_cron(value: Any) -> Any:
    """Accept an expression by itself in place of the mapping."""
    return {"cron": value} if isinstance(value, str) else value
