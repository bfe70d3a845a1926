"""Splits a ScheduledSparkApplication into a schedule and a SparkApplication."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator

from orchestrator.errors import Fault
from orchestrator.spec.fields import Count, Flag, Json, Model, Text
from orchestrator.spec.parsers import values
from orchestrator.spec.read import kubectl
from orchestrator.spec.schedules.cron import ZONE_PREFIX
from orchestrator.spec.schedules.model import LATEST, Schedule
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import FaultCollector, InvalidValue
from simulator.rules.overlap import Overlap

KIND = f"Scheduled{kubectl.KIND}"
NAME_LABEL = f"{kubectl.GROUP}/scheduled-app-name"

# `Forbid` keeps a slot overdue until the run ends, as `queue` does with `catchUp: latest`.
_OVERLAP_BY_POLICY = {"Allow": Overlap.ALLOW, "Forbid": Overlap.QUEUE, "Replace": Overlap.REPLACE}
_MANIFEST_NAME_BY_FIELD = {"cron": "schedule", "overlap": "concurrencyPolicy", "paused": "suspend"}


@accepts(fragments.choice("", *_OVERLAP_BY_POLICY))
def _policy(value: Any) -> str:
    return values.one_of(*_OVERLAP_BY_POLICY)(value or "Allow")


class ScheduledSpec(Model):
    """A ScheduledSparkApplication's `spec`. Its `template` is read as a SparkApplication's."""

    schedule: Text
    time_zone: Text = ""
    template: Json
    suspend: Flag | None = None
    concurrency_policy: Annotated[str, BeforeValidator(_policy)] = "Allow"
    successful_run_history_limit: Count | None = None
    failed_run_history_limit: Count | None = None


def read_schedule(content: Json, collector: FaultCollector) -> Schedule | None:
    """Return the schedule that means in Berth what the manifest's means to the operator."""
    if not (spec := collector.validate(ScheduledSpec, content.get("spec"), ("spec",))):
        return None
    prefix = ZONE_PREFIX.match(spec.schedule)
    zone = prefix[1] if prefix else spec.time_zone
    if zone == "Local":
        problem = "Local is the zone of the operator's pod, which Berth takes to be UTC."
        collector.warn(("spec", "timeZone"), problem, "Name the zone.")
    schedule = {
        "cron": _with_operators_days(spec.schedule[prefix.end() if prefix else 0 :]),
        "timeZone": "UTC" if zone in ("", "Local") else zone,
        "overlap": _OVERLAP_BY_POLICY[spec.concurrency_policy],
        "catchUp": LATEST,
        "paused": spec.suspend,
    }
    result = (own := FaultCollector()).validate(Schedule, schedule, ("schedule",))
    for fault in own.faults:
        is_in_prefix = prefix and fault.path[-1] == "timeZone"
        path = ("schedule", "cron") if is_in_prefix else fault.path
        collector.faults.append(in_scheduled(replace(fault, path=path)))
    return result


def as_application(content: Json) -> Json:
    """Return the SparkApplication that the operator would make for a run."""
    spec, metadata = content.get("spec"), content.get("metadata")
    template = spec.get("template") if isinstance(spec, dict) else None
    if isinstance(metadata, dict):
        metadata = {key: value for key, value in metadata.items() if key != "annotations"}
        with contextlib.suppress(InvalidValue, TypeError):  # Berth takes names that no label holds.
            name = values.label_value(metadata.get("name"))
            metadata["labels"] = {NAME_LABEL: name} | (metadata.get("labels") or {})
    return content | {"kind": kubectl.KIND, "metadata": metadata or {}, "spec": template}


def in_scheduled(fault: Fault) -> Fault:
    """Move a fault in the SparkApplication, or in the schedule, to where the manifest has it."""
    match fault.path:
        case ("schedule", *rest) | ("spec", "schedule", *rest):
            field = str(rest[0]) if rest else "cron"
            return replace(fault, path=("spec", _MANIFEST_NAME_BY_FIELD.get(field, field)))
        case ("spec", *rest):
            return replace(fault, path=("spec", "template", *rest))
    return fault


def _with_operators_days(cron: str) -> str:
    """Rewrite the two fields of days, where the operator's parser differs from Debian's cron.

    Both run on the days that either field names, unless one field stands for every day. To Debian
    that is any field that starts with `*`, and to the operator one that has `*` with no step.
    """
    if len(fields := cron.split()) != 5 or cron.lstrip().startswith("@"):
        return cron
    for index in 2, 4:
        if any(re.fullmatch(r"[*?](/0*1)?", item) for item in fields[index].split(",")):
            fields[index] = "*"
    if "*" not in (fields[2], fields[4]):
        fields[2] = re.sub(r"[*?]", "1-31", fields[2])
        fields[4] = re.sub(r"[*?]", "0-6", fields[4])
    # `1/2` goes up to the end of the week, which to Debian is Sunday and to the operator Saturday.
    fields[4] = re.sub(r"(^|,)(\w+)/", r"\1\2-6/", fields[4])
    return " ".join(fields)
