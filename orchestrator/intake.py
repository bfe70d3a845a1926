"""Accepts a job: reads it, proves that it can be planned and run, and puts it on disk."""

from __future__ import annotations

import asyncio
import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import orjson

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.backends.base import Backend
from orchestrator.bundles import check_contents
from orchestrator.errors import Conflict, Fault, InvalidInput
from orchestrator.placement.advisor import Advisor
from orchestrator.plan import Plan
from orchestrator.plan.patterns import Pattern, Planner
from orchestrator.records import JobRecord, now
from orchestrator.scheduler.admission import check_queue_limits
from orchestrator.spec import Config, Job, read_jobs
from orchestrator.spec.job_reader import JobDocument, JobFile
from orchestrator.spec.like_jobs import JobReader
from orchestrator.status import State
from orchestrator.store import Store

T = TypeVar("T")

_QUICK_BYTES = 8 * 1024
_VETTED_KEPT = 256
_ID_ALPHABET = "bcdfghjkmnpqrstvwxz23456789"  # Spells no word, and has no look-alikes.


@dataclass(frozen=True)
class Accepted:
    job: JobRecord
    is_new: bool


async def _off_the_loop_if_large(body: bytes, work: Callable[[], T]) -> T:
    return work() if len(body) <= _QUICK_BYTES else await asyncio.to_thread(work)


async def read_body(
    body: bytes, read: Callable[[bytes], JobFile] = read_jobs
) -> tuple[JobDocument, list[Fault]]:
    """Return the one job that a request holds, and its warnings."""
    file = await _off_the_loop_if_large(body, lambda: read(body))
    if len(file.documents) > 1:
        problem = f"The request holds {len(file.documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    return file.documents[0], list(file.warnings)


class Intake:
    def __init__(self, config: Config, store: Store, backend: Backend, advisor: Advisor) -> None:
        self.config, self.store, self.backend, self.advisor = config, store, backend, advisor
        self._reader, self._planner = JobReader(), Planner(config)
        self._dice = random.Random()  # Ids need only differ, and this saves a system call each.
        self._vet = functools.lru_cache(_VETTED_KEPT)(self._vet_afresh)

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
        document, warnings = await read_body(body, self._reader.read)
        job = with_default_queue(document.job, caller)
        spec = orjson.dumps(content := job.to_json()).decode()
        key = key and f"{caller.user or ''}\n{key}"  # One user's key can't find another's job.
        # A repeat is answered before any check, which a config or a cluster may since have changed.
        if key and (earlier := await self._repeated(key, spec)):
            return earlier
        with document.locating():
            pattern = await _off_the_loop_if_large(
                body, lambda: self._planner.pattern(content, job)
            )
            self._vet(caller, pattern)
            warnings += map(document.locate, await self._check_files(job, plan := pattern.plan))
            await self.backend.validate(plan)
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
        return "j" + "".join(self._dice.choices(_ID_ALPHABET, k=12))

    def _vet_afresh(self, caller: Grant, pattern: Pattern) -> None:
        authorise(caller, self.config, pattern.plan)
        check_queue_limits(self.config, pattern.plan)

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

    async def _check_files(self, job: Job, plan: Plan) -> list[Fault]:
        if job.bundle is None:
            _refuse_loose_files(job)
            return []
        if (files := await self.store.bundles.files(job.bundle)) is None:
            fix = f"Upload it first, with PUT /v1/bundles/{job.bundle}."
            raise InvalidInput.of("The server has no such bundle.", fix, path=("bundle",))
        return await asyncio.to_thread(check_contents, job, plan.python_path, files)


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
