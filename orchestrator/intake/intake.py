"""The steps from a request to a job on disk."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import orjson

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.backends.base import Backend
from orchestrator.bundles import check_contents
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.errors import Conflict, Fault, InvalidInput
from orchestrator.intake.reading import off_the_loop_if_large, read_body
from orchestrator.plan import Plan, make_plan
from orchestrator.records import JobRecord, now
from orchestrator.scheduler.admission import check_queue_limits
from orchestrator.spec import Config, Job
from orchestrator.status import State
from orchestrator.store import Store

_ID_ALPHABET = b"bcdfghjkmnpqrstvwxz23456789"  # Spells no word, and has no look-alikes.
_AS_LETTERS = (_ID_ALPHABET * 10)[:256]


class Accepted(NamedTuple):
    job: JobRecord
    is_new: bool


class Intake:
    def __init__(
        self, config: Config, store: Store, backend: Backend, advisor: PlacementChecker
    ) -> None:
        self.config, self.store, self.backend, self.advisor = config, store, backend, advisor
        self._dice = random.Random()  # Ids need only differ, and this saves a system call each.

    async def submit(
        self,
        body: bytes,
        caller: Grant,
        *,
        key: str | None,
        dry_run: bool = False,
        edit_warnings: Callable[[Sequence[str]], Sequence[str]] = tuple,
    ) -> Accepted:
        caller.require_submitter()
        document, warnings = await read_body(body)
        job = with_default_queue(document.job, caller)
        spec = orjson.dumps(job.to_json()).decode()
        key = key and f"{caller.user or ''}\n{key}"  # One user's key can't find another's job.
        # A repeat is answered before any check, which a config or a cluster may since have changed.
        if key and (earlier := await self._repeated(key, spec)):
            return earlier
        with document.locating():
            plan = await off_the_loop_if_large(body, lambda: make_plan(self.config, job))
            await self._vet(job, plan, caller)
            if job.bundle:
                warnings += map(document.locate, await self._check_bundle(job, plan))
        said = edit_warnings([*map(str, warnings), *await self.advisor.screen(job, plan)])
        record = _new_record(self._new_id(), job, plan, caller.user, said)
        if dry_run:
            return Accepted(record, is_new=False)
        most = self.config.max_queued
        if added := await self.store.add(record, spec, bundle=job.bundle, key=key, max_queued=most):
            return Accepted(added, is_new=True)
        earlier = await self._repeated(key or "", spec)  # It lost a race for the key.
        assert earlier
        return earlier

    def _new_id(self) -> str:
        """With a letter first, YAML never takes it for a number."""
        return "j" + self._dice.randbytes(12).translate(_AS_LETTERS).decode()

    async def _vet(self, job: Job, plan: Plan, caller: Grant) -> None:
        """Make the checks whose answers never change, and so hold for every like job."""
        authorise(caller, self.config, plan)
        if job.bundle is None:
            _refuse_loose_files(job)
        elif await self.store.bundles.size(job.bundle) is None:
            raise _no_such_bundle(job)
        await self.backend.validate(plan)
        check_queue_limits(self.config, plan)

    async def _repeated(self, key: str, spec: str) -> Accepted | None:
        if not (found := await self.store.with_key(key)):
            return None
        job, earlier_spec = found
        if orjson.loads(earlier_spec) != orjson.loads(spec):
            raise Conflict(
                f"This idempotency key belongs to the job {job.id}, which is a different one.",
                remedy="Use a new key for a new job.",
                code="idempotency_key_reused",
            )
        return Accepted(job, is_new=False)

    async def _check_bundle(self, job: Job, plan: Plan) -> list[Fault]:
        if (files := await self.store.bundles.files(job.bundle or "")) is None:
            raise _no_such_bundle(job)
        return await asyncio.to_thread(check_contents, job, plan.python_path, files)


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


def _new_record(
    job_id: str, job: Job, plan: Plan, user: str | None, warnings: Sequence[str]
) -> JobRecord:
    policy = plan.policy
    return JobRecord(
        id=job_id,
        number=0,
        name=job.title,
        user=user,
        queue=policy.queue,
        priority=policy.priority,
        state=State.QUEUED,
        submitted_at=now(),
        warnings=tuple(warnings),
        retries=policy.retries,
        retry_delay=policy.retry_delay,
    )
