"""Advises a size for the jobs of one name and queue, with the evidence and the saving."""

from __future__ import annotations

import functools
import statistics
from collections.abc import Iterator, Mapping

import yaml
from pydantic.alias_generators import to_camel

from orchestrator.sizing.history import HEAVY_GC_SHARE, History, gc_share, has_heavy_gc
from orchestrator.sizing.needs import LEAST_OVERHEAD_MIB, LEAST_RUNS, Need, need_of, peaks_of
from orchestrator.sizing.sizes import WORDS, Sizes, conf_between, describe_change, rounded_up
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.spark_conf import FIELD_BY_KEY
from orchestrator.usage import Advice, Role, RoleAdvice, Usage

_IDLE_BELOW = 0.3  # Of the executors' cores, in tasks.
_IDLE_AFTER_SECONDS = 600  # In a shorter run, executors mostly start.
_UNDER_AUTO = "Under `sizing: auto`, Berth makes such changes itself."


def advise(name: str, queue: str, history: History, as_written: Job) -> Advice:
    """Return the advice. What there is to paste takes the form of `as_written`."""
    answer = functools.partial(Advice, name=name, queue=queue)
    latest = next((job for job in history.jobs if job.attempts[-1].usage), None)
    if latest is None or (usage := latest.attempts[-1].usage) is None:
        return answer(verdict="too_little_evidence", summary=_too_little(0, None))
    needs = {role: need_of(history, role, usage.role(role).requested) for role in ROLES}
    if not (known := {role: need for role, need in needs.items() if need.is_known}):
        count = max(len(need.measured) for need in needs.values())
        return answer(verdict="too_little_evidence", summary=_too_little(count, usage))

    asked = {role: usage.role(role).requested for role in ROLES}
    current = latest.sizing.written if latest.sizing else asked
    advised = current | {role: need.size for role, need in known.items()}
    roles = {
        role: RoleAdvice(
            current=current[role], advised=advised[role], evidence=tuple(_evidence(role, need))
        )
        for role, need in known.items()
    }
    answer = functools.partial(
        answer,
        runs=tuple(job.id for job in history.jobs),
        driver=roles.get("driver"),
        executor=roles.get("executor"),
    )
    if not (conf := conf_between(current, advised)):
        return answer(verdict="keep", summary="Keep its size: no safe change would save a tenth.")
    before, after = (_gib_hours(sizes, history, usage) for sizes in (current, advised))
    share = 1 - after / before if before else 0
    amount = f"{abs(share):.0%} {'less' if share > 0 else 'more'} memory"
    summary = f"Change {describe_change(current, advised)}. A run would request {amount}."
    return answer(
        verdict="resize",
        summary=f"{summary} {_UNDER_AUTO}" if latest.sizing else summary,
        paste=_paste(conf, as_written),
        saved_gib_hours=before - after,
        saved_share=share,
    )


def _too_little(count: int, usage: Usage | None) -> str:
    needed = f"advice needs {LEAST_RUNS} runs that succeeded and were measured"
    cause = (
        f" The last was not measured: {usage.not_measured}" if usage and usage.not_measured else ""
    )
    return f"There is too little evidence: {needed}, and this job has {count}.{cause}"


def _gib_hours(sizes: Sizes, history: History, latest: Usage) -> float:
    """Return what a run of the usual length would request at these sizes."""

    def pod_seconds(role: Role) -> float:
        return statistics.median(
            it.pod_seconds for it in history.worked(role) or [latest.role(role)]
        )

    return sum(sizes[role].memory_mib * pod_seconds(role) for role in ROLES) / 1024 / 3600


def _evidence(role: Role, need: Need) -> Iterator[str]:
    for floor in need.floors:
        yield (
            f"A run on {floor.since:%Y-%m-%d} was short of {WORDS[floor.memory]}, so it needs at "
            f"least {floor.mib}Mi."
        )
    if not (measured := need.measured):
        return
    peaks = peaks_of(measured)
    kept = f", {peaks.peak_retained_mib}Mi without new objects" if peaks.peak_retained_mib else ""
    runs = f"{len(measured)} measured runs" if measured[1:] else "its one measured run"
    yield (
        f"In {runs}, the heap held at most {peaks.peak_heap_mib}Mi with "
        f"garbage{kept}, and {peaks.peak_unified_mib}Mi of Spark's own data."
    )
    python = f", and Python {peaks.peak_python_mib}Mi" if peaks.peak_python_mib else ""
    yield f"Beside the heap, the JVM took at most {peaks.peak_non_heap_mib}Mi{python}."
    heavy = f", which is over {HEAVY_GC_SHARE:.0%}" if any(map(has_heavy_gc, measured)) else ""
    spill = f"up to {peaks.spilled_mib}Mi" if peaks.spilled_mib else "nothing"
    yield (
        f"Collecting garbage took at most {max(map(gc_share, measured)):.0%} of the time{heavy}, "
        f"and {spill} spilled to disk."
    )
    if need.size.heap_mib < min(need.base.heap_mib, peaks.peak_heap_mib):
        yield "The new heap is below that peak, which is taken to be garbage. Watch the first run."
    if need.size.overhead_mib == rounded_up(need.base.overhead_mib / 2) > LEAST_OVERHEAD_MIB:
        yield "The overhead is at most halved at a time, since samples can miss a short peak."
    core_seconds = measured[0].pod_seconds * measured[0].requested.cores
    if role == "executor" and measured[0].used and core_seconds > _IDLE_AFTER_SECONDS:
        busy = measured[0].used.task_seconds / core_seconds
        hint = " Try fewer of them, or dynamic allocation." if busy < _IDLE_BELOW else ""
        yield f"In the last run, executors had tasks for {busy:.0%} of their cores' time.{hint}"


def _paste(conf: Mapping[str, str], job: Job) -> str:
    """Write each setting where the job has it, since a field and a conf key must agree."""
    content: Json = {}
    for key, value in conf.items():
        if key in FIELD_BY_KEY:
            role, field = FIELD_BY_KEY[key]
            if key not in job.spark_conf or getattr(getattr(job, role), field):
                typed = int(value) if value.isdecimal() else value
                content.setdefault(role, {})[to_camel(field)] = typed
        if key in job.spark_conf or key not in FIELD_BY_KEY:
            content.setdefault("sparkConf", {})[key] = value
    is_manifest = job.written_as == "SparkApplication"
    return yaml.safe_dump({"spec": content} if is_manifest else content, sort_keys=False)
