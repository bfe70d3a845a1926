"""Accepts a job: reads it, proves that it can be planned and run, and puts it on disk."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import orjson

from orchestrator.access.identity import Grant
from orchestrator.bundles import check_contents
from orchestrator.check.file_checks import warning_texts
from orchestrator.clusters.acceptance import require_cluster
from orchestrator.errors import Conflict, Fault, Forbidden, InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.intake.sizing import first_size
from orchestrator.intake.steps import PlannedRequest, plan_request, read_request, redactor_of
from orchestrator.plan import Plan
from orchestrator.records import PREDECESSORS, JobRecord
from orchestrator.sizing.sizes import describe_change
from orchestrator.spec import Job
from orchestrator.status import Action, State
from orchestrator.store import Store
from orchestrator.usage import Sizing

_ID_ALPHABET = "bcdfghjkmnpqrstvwxz23456789"  # Spells no word, and has no look-alikes.


@dataclass(frozen=True)
class Accepted:
    job: JobRecord
    is_new: bool  # False for a dry run, and for a repeat of an idempotency key.


async def submit_job(
    context: RequestContext,
    body: bytes,
    *,
    key: str | None = None,
    dry_run: bool = False,
    rerun_of: JobRecord | None = None,
    edit_warnings: Callable[[Sequence[str]], Sequence[str]] = tuple,
) -> Accepted:
    """Queue the job in `body`, or raise BerthError. `key` is an idempotency key."""
    platform, store = context.platform, context.store
    key = key and context.own_key(key)
    # A repeat is answered before any check, which a config or a cluster may since have changed.
    if key and (earlier := await _find_repeat(context, key, body, rerun_of)):
        return earlier

    request = await plan_request(context, body)
    if request.template:
        fix = "Use `berth schedule apply`, or PUT /v1/schedules/NAME. `berth run` runs it once."
        with request.document.locating():
            raise InvalidInput.of("This is a schedule.", fix, path=("schedule",))
    job, record = request.document.job, await check_submission(context, request, edit_warnings)
    if rerun_of:
        record = await _as_rerun(context, record, rerun_of)
    if job.replace:
        await _require_right_to_replace(context, record)
    if dry_run:
        return Accepted(record, is_new=False)
    spec, most = stored_spec(job), platform.config.max_queued
    if added := await store.enqueue_job(record, spec, bundle=job.bundle, key=key, max_queued=most):
        return Accepted(added, is_new=True)
    earlier = await _find_repeat(context, key or "", body, rerun_of)  # It lost a race for the key.
    assert earlier
    return earlier


async def check_submission(
    context: RequestContext,
    request: PlannedRequest,
    edit_warnings: Callable[[Sequence[str]], Sequence[str]] = tuple,
) -> JobRecord:
    """Check that a planned job has its files and could run, and return its record, unstored."""
    store = context.store
    document, job, plan = request.document, request.document.job, next(iter(request.plans.values()))
    with document.locating():
        warnings = [*document.warnings, *map(document.locate, await _check_files(store, job, plan))]
        plan, about_placement = await require_cluster(job, request.plans, request.refusals)
    sizing, _ = await first_size(context, job, plan)
    notes = edit_warnings([*warning_texts(warnings), *plan.warnings, *about_placement])
    notes = await asyncio.to_thread(_redacted, notes, request) if notes else ()
    record = _new_record(context, job, plan, notes, request.shown_args)
    return _sized(record, sizing) if sizing else record


def stored_spec(job: Job) -> str:
    return orjson.dumps(job.to_json()).decode()


async def _as_rerun(context: RequestContext, job: JobRecord, original: JobRecord) -> JobRecord:
    """Mark a job as a rerun. That of a slot's job takes its turn among the schedule's."""
    # Before a resize, which is the action that the job's first event names.
    actions = (context.action("rerun", f"Of {original.id}."), *job.actions)
    fields: dict[str, object] = {"actions": actions, "rerun_of": original.id}
    if original.schedule and (schedule := await context.store.schedules.find(original.schedule)):
        fields |= {"schedule": schedule.name, "slot": original.slot, "trigger": "rerun"}
        fields["waits_for"] = job.waits_for or schedule.first_wait
    return job.model_copy(update=fields)


async def _find_repeat(
    context: RequestContext, key: str, body: bytes, rerun_of: JobRecord | None
) -> Accepted | None:
    if not (found := await context.store.find_by_idempotency_key(key)):
        return None
    job, earlier_spec = found
    document = await asyncio.to_thread(read_request, context.caller, body)
    earlier, now = orjson.loads(earlier_spec), document.job.to_json()
    earlier["rerunOf"], now["rerunOf"] = job.rerun_of, rerun_of and rerun_of.id
    # `writtenIn` only says how the file was laid out, and an older release did not store it.
    fields = (field for field in earlier | now if field != "writtenIn")
    if changed := [field for field in fields if earlier.get(field) != now.get(field)]:
        names = ("its shipped files" if field == "bundle" else f"`{field}`" for field in changed)
        raise Conflict(
            f"This idempotency key belongs to the job {job.id}, which is a different one: it "
            f"differs in {', '.join(names)}.",
            remedy="If you meant that job, follow it by its id. Use a new key for a new job.",
            code="idempotency_key_reused",
        )
    return Accepted(job, is_new=False)


async def _check_files(store: Store, job: Job, plan: Plan) -> list[Fault]:
    """Check that the job's bundle holds the files that it names, and return warnings."""
    if job.bundle is None:
        _refuse_loose_files(job)
        return []
    if (files := await store.bundles.files(job.bundle)) is None:
        raise _no_such_bundle(job)
    return await asyncio.to_thread(check_contents, job, plan.python_path, files)


async def _require_right_to_replace(context: RequestContext, job: JobRecord) -> None:
    for earlier in await context.store.list_unfinished_namesakes(job):
        if not context.caller.may_read(earlier):
            raise Forbidden(
                f"This would replace the job {earlier.id}, which is not {context.caller.user}'s.",
                remedy="Use another `name`, or ask its owner or an admin to cancel it.",
            )


def _sized(job: JobRecord, sizing: Sizing) -> JobRecord:
    if not (change := describe_change(sizing.written, sizing.current)):
        return job.model_copy(update={"sizing": sizing})
    action = Action(type="resize", time=job.submitted_at, detail=f"From its last runs: {change}.")
    return job.with_action(action, sizing=sizing)


def _redacted(warnings: Sequence[str], request: PlannedRequest) -> Sequence[str]:
    return list(map(redactor_of(request.plans.values()).text, warnings))


def _no_such_bundle(job: Job) -> InvalidInput:
    fix = f"Upload it first, with PUT /v1/bundles/{job.bundle}."
    return InvalidInput.of("The server has no such bundle.", fix, path=("bundle",))


def _refuse_loose_files(job: Job) -> None:
    fix = (
        "Use `berth submit`, or upload a tar.gz and name it in `bundle`. "
        "For a file that is already where Spark runs, write `local:///...`."
    )
    loose = [*job.shipped_files(), *([(("code",), job.code)] if job.code else [])]
    loose += [(("pythonPath",), root) for root in job.python_path[:1]]
    if loose:
        problem = "{} is a path in a bundle, and the job has none."
        raise InvalidInput(Fault(field, problem.format(path), fix) for field, path in loose)


def _new_id() -> str:
    """Return a random id. It starts with a letter, so YAML never takes it for a number."""
    # One draw, since each is a system call, after which the event loop waits for Python's lock.
    base = len(_ID_ALPHABET)
    number = secrets.randbits(128)
    return "j" + "".join(_ID_ALPHABET[number // base**place % base] for place in range(12))


def _new_record(
    context: RequestContext, job: Job, plan: Plan, warnings: Sequence[str], args: tuple[str, ...]
) -> JobRecord:
    policy, caller = plan.policy, context.caller
    labels = plan.driver.template["metadata"]["labels"]
    return JobRecord(
        id=_new_id(),
        number=0,
        name=job.title,
        user=caller.user,
        queue=policy.queue,
        priority=policy.priority,
        labels={key: value for key, value in labels.items() if key not in plan.attempt.labels},
        private_args=args,
        state=State.QUEUED,
        waits_for=PREDECESSORS if job.replace else "",
        submitted_at=context.clock.now(),
        warnings=tuple(warnings),
        retries=policy.retries,
        retry_delay=policy.retry_delay,
        config_digest=context.platform.config_digest,
        grant=caller.model_dump(include=set(Grant.model_fields)) if caller.user else None,
    )
