"""Tells a job its slot: in `BERTH_SLOT`, and through placeholders such as `{slot-1d:%Y-%m-%d}`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from orchestrator.errors import FieldPath
from orchestrator.spec import placeholders, pod_settings
from orchestrator.spec.job import Job
from orchestrator.spec.validation import FaultCollector, InvalidValue

VARIABLE = "BERTH_SLOT"
MAX_OFFSET = timedelta(days=3660)

# Whatever may be meant as one, even if it isn't closed. `${...}` is a shell's or Spark's.
_CANDIDATE = re.compile(
    r"(?<!\$)\{(?P<escape>\{)?(?P<text>\s*(?P<word>[A-Za-z_]+)[^{}]*)(?P<end>\}(?(escape)\}))?"
)
_PLACEHOLDER = re.compile(r"slot(?P<offsets>(?:[+-][0-9]{1,7}[smhdw])*)(?::(?P<format>.+))?")
_OFFSET = re.compile(r"([+-][0-9]+)(\w)")
_DIRECTIVE = re.compile(r"%-?.?")
# Those that mean the same on every machine.
_DIRECTIVES = {f"%{it}" for it in "aAbBdfFGHIjmMpsSTuUVwWyYzZ%"} | {f"%-{it}" for it in "dmH"}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FIX = (
    "Write {slot}, {slot:%Y-%m-%d} or {slot-1d:%Y-%m-%d}, with offsets in s, m, h, d or w. "
    "To keep it as text, double its braces."
)
_SOME_SLOT = datetime(2026, 1, 1, tzinfo=UTC)


def slot_text(slot: datetime) -> str:
    """Write a slot as the API does."""
    return slot.astimezone(UTC).isoformat().replace("+00:00", "Z")


def job_for_slot(template: Job, slot: datetime) -> Job:
    """Return the job that a schedule runs for a slot. It has no schedule itself."""
    assert template.schedule
    zone, content = template.schedule.timetable.zone, template.to_json()
    del content["schedule"]
    content = _mapped(
        content, lambda path, text: _filled(text, slot, zone) if _takes_slot(path) else text
    )
    content["env"] = content.get("env", {}) | {VARIABLE: slot_text(slot)}
    return Job.model_validate(content)


def check_placeholders(template: Job, collector: FaultCollector) -> None:
    """Refuse the placeholders of a schedule that are wrong, or that nothing would fill in."""

    def check(path: FieldPath, text: str) -> str:
        if _takes_slot(path):
            with collector.at(*path):
                _filled(text, _SOME_SLOT, UTC)
            if path[0] == "args" and (found := placeholders.OF_A_TOOL.search(text)):
                collector.warn(path, f"Nothing fills in {found[0]}.", _FIX)
        elif any(_PLACEHOLDER.fullmatch(each["text"]) for each in _CANDIDATE.finditer(text)):
            problem = "The slot is filled in only in `args` and `env`."
            collector.refuse(path, problem, f"Move it there, or have the job read {VARIABLE}.")
        return text

    _mapped(template.to_json(), check)
    for role, scope in pod_settings.scopes(template):
        if VARIABLE in scope.env:
            at = (role,) if role else ()
            collector.refuse((*at, "env", VARIABLE), "Berth sets this to the slot.", "Remove it.")


def _takes_slot(path: FieldPath) -> bool:
    match path:
        case ("args", _) | ("env", _) | (_, "env", _) | (*_, "env", int(), "value"):
            return True
    return False


def _mapped(value: Any, change: Callable[[FieldPath, str], str], path: FieldPath = ()) -> Any:
    """Return a copy of a document in which each text has been changed."""
    if isinstance(value, dict):
        return {key: _mapped(item, change, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change, (*path, index)) for index, item in enumerate(value)]
    return change(path, value) if isinstance(value, str) else value


def _filled(text: str, slot: datetime, zone: tzinfo) -> str:
    def fill(found: re.Match[str]) -> str:
        if not _resembles_slot(found["word"]):
            return found[0]
        if found["escape"] and found["end"] and not found["text"][0].isspace():
            return found[0][1:-1]
        parts = _PLACEHOLDER.fullmatch(found["text"])
        if not parts or found["escape"] or not found["end"]:
            raise InvalidValue.of(f"{found[0][:80]} is not a placeholder.", _FIX)
        moment = _shifted(slot, parts["offsets"], zone)
        return _formatted(moment, parts["format"]) if parts["format"] else slot_text(moment)

    return _CANDIDATE.sub(fill, text)


def _resembles_slot(word: str) -> bool:
    """Tell a misspelt placeholder from text of the job's own, such as `{day}`."""
    return word.lower() in ("solt", "slto", "slt", "sot") or word.lower().startswith("slot")


def _shifted(slot: datetime, offsets: str, zone: tzinfo) -> datetime:
    """Move by days and weeks on the zone's calendar, and by the other units in elapsed time."""
    moment = slot.astimezone(zone)
    for count, unit in _OFFSET.findall(offsets):
        step = timedelta(**{_UNITS[unit]: int(count)})
        if abs(moment - slot + step) > MAX_OFFSET:
            problem = f"An offset may be at most {MAX_OFFSET.days:,} days."
            raise InvalidValue.of(problem, "Use a shorter one.")
        moment = moment + step if unit in "dw" else (moment.astimezone(UTC) + step).astimezone(zone)
    return moment


def _formatted(moment: datetime, pattern: str) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[0] not in _DIRECTIVES:
            fix = f"Use some of {' '.join(sorted(_DIRECTIVES))}, as in strftime."
            raise InvalidValue.of(f"{found[0]} is not a part of a time.", fix)
        # The C library's %s would take the time to be in this machine's zone.
        return str(int(moment.timestamp())) if found[0] == "%s" else moment.strftime(found[0])

    if "%" not in pattern:
        raise InvalidValue.of(f"The format {pattern[:80]} has no part of a time in it.", _FIX)
    return _DIRECTIVE.sub(fill, pattern)
