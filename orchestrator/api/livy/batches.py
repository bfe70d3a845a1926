"""The routes under /batches."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

import orjson
from aiohttp import web

from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import json_response, key_of, retry_key_of
from orchestrator.api.livy import views
from orchestrator.api.livy.output import Output
from orchestrator.api.parameters import parameter
from orchestrator.errors import BerthError, InvalidInput, NotFound
from orchestrator.intake import cancel_job, submit_job, submit_under_key
from orchestrator.records import JobRecord
from orchestrator.spec.fields import Json
from orchestrator.spec.parsers import values
from orchestrator.spec.read.livy import read_batch
from orchestrator.spec.read.livy_names import as_livy_fault, with_livy_names
from orchestrator.store import Store

_PAGE = 100
_LAST_LINES = 10
_integer = values.whole_number(-(2**62), 2**62)


class BatchRoutes:
    def __init__(self, store: Store) -> None:
        self._store, self._output = store, Output(store)

    async def submit(self, request: web.Request) -> web.Response:
        """Queue a batch. A repeat gets 201 too, as some clients take nothing else for success."""
        request[CONTEXT].caller.require_submitter()
        key = key_of(request)
        user = parameter(request.query, "doAs", values.one_line, "") or None
        body, config = await request.read(), request[CONTEXT].platform.config
        clusters = request[CONTEXT].caller.clusters
        batch = await asyncio.to_thread(read_batch, body, config, do_as=user, clusters=clusters)

        def with_own(warnings: Sequence[str]) -> Sequence[str]:
            others = (each for each in warnings if each not in batch.repeated)
            return tuple(dict.fromkeys([*map(str, batch.warnings), *others]))

        context, retry_key = request[CONTEXT], batch.retry_key or retry_key_of(request)
        submit = functools.partial(submit_job, context, batch.job, edit_warnings=with_own)
        with _in_livy_terms():
            accepted = await submit_under_key(
                context, submit, key=batch.key or key, retry_key=retry_key
            )
        if (job := accepted.job).is_hidden:
            job = await self._store.update_job(job.id, lambda job: _hidden(job, False))
        (shown,) = await self._as_batches(request, [job])
        return json_response(orjson.dumps(shown), 201, Location=f"/batches/{job.number}")

    async def list_batches(self, request: web.Request) -> web.Response:
        livy_index = self._store.livy_index
        total = await livy_index.count()
        # Berth remembers far more jobs than Livy, and a client that doesn't page wants the latest.
        usual = 0 if request.query.get("size") else -1
        first, end = _window(request, total, usual)

        async def batches() -> AsyncIterator[list[Json]]:
            skip, after = first, 0
            for start in range(first, end, _PAGE):
                size = min(_PAGE, end - start)
                if jobs := await livy_index.list_jobs(size, skip=skip, after=after):
                    yield await self._as_batches(request, jobs)
                    skip, after = 0, jobs[-1].number

        return _streamed({"from": first, "total": total}, "sessions", batches())

    async def show(self, request: web.Request) -> web.Response:
        (shown,) = await self._as_batches(request, [await self._job(request)])
        return json_response(orjson.dumps(shown))

    async def state(self, request: web.Request) -> web.Response:
        job = await self._job(request)
        return json_response(orjson.dumps({"id": job.number, "state": views.state_of(job)}))

    async def log(self, request: web.Request) -> web.Response:
        caller = request[CONTEXT].caller
        caller.require_reader(job := caller.view_of(await self._job(request)))
        heading, index, ending = (
            views.heading(job),
            await self._output.index(job),
            views.ending(job),
        )
        start = len(heading)
        stop = start + await index.count(is_whole=job.state.is_final)
        total = stop + len(ending)
        first, end = _window(request, total, -1)

        async def lines() -> AsyncIterator[list[str]]:
            yield heading[first:end]
            async for some in index.lines(max(first, start) - start, min(end, stop) - start):
                yield some
            yield ending[max(first, stop) - stop : max(end, stop) - stop]

        return _streamed({"id": job.number, "from": first, "total": total}, "log", lines())

    async def delete(self, request: web.Request) -> web.Response:
        """Answer once nothing of the job runs, or after a while: the cancel is on disk by then."""
        job = await self._job(request)
        await cancel_job(request[CONTEXT], job, also=lambda job: _hidden(job, True))
        return json_response(orjson.dumps({"msg": "deleted"}))

    async def _job(self, request: web.Request) -> JobRecord:
        """Find a batch by number or name. A name finds its latest batch, the caller's first."""
        name = parameter(request.match_info, "id", values.one_line, "")
        if name.isascii() and name.isdecimal() and len(name) < 19:
            job = await self._store.livy_index.find_by_number(int(name))
        else:
            found = await self._store.livy_index.find_by_name(name)
            own = [job for job in found if job.user == request[CONTEXT].caller.user]
            job = next(reversed(own or found), None)
        if job is None:
            raise NotFound(f"There is no batch {name}.", remedy="GET /batches lists them.")
        if job.is_hidden:
            remedy = f"Its job is kept: see `berth status {job.id}`."
            raise NotFound(f"The batch {name} was deleted.", remedy=remedy)
        return job

    async def _as_batches(self, request: web.Request, jobs: Sequence[JobRecord]) -> list[Json]:
        specs, origin, shown = await self._store.get_specs(jobs), _origin(request), []
        caller = request[CONTEXT].caller
        for job in map(caller.view_of, jobs):
            log = await self._last_lines(job) if caller.may_read(job) else []
            proxy_user = orjson.loads(specs.get(job.number, "{}")).get("proxyUser")
            shown.append(views.batch_of(job, origin, proxy_user, log).model_dump())
        return shown

    async def _last_lines(self, job: JobRecord) -> list[str]:
        output = await self._output.last(job, _LAST_LINES)
        return [*views.heading(job), *output, *views.ending(job)][-_LAST_LINES:]


def _hidden(job: JobRecord, is_hidden: bool) -> JobRecord:
    return job.model_copy(update={"is_hidden": is_hidden})


def _origin(request: web.Request) -> str:
    return f"{request.scheme}://{request.host.encode('ascii', 'replace').decode()}"


def _window(request: web.Request, total: int, usual_start: int) -> tuple[int, int]:
    """Return the range that `from` and `size` ask for.

    A negative `size` is everything, and a negative `from` is the last `size` items.
    """
    size = parameter(request.query, "size", _integer, _PAGE)
    size = total if size < 0 else size
    first = parameter(request.query, "from", _integer, usual_start)
    first = max(0, total - size) if first < 0 else first
    return first, min(first + size, total)


def _streamed(fields: Json, name: str, parts: AsyncIterator[list[Any]]) -> web.Response:
    """Answer with an object whose last field is a list, which is never in memory whole."""

    async def body() -> AsyncIterator[bytes]:
        yield orjson.dumps({**fields, name: []}).removesuffix(b"]}")
        separator = b""
        async for part in parts:
            if part:
                yield separator + orjson.dumps(part)[1:-1]
                separator = b","
        yield b"]}"

    return web.Response(body=body(), content_type="application/json")


@contextlib.contextmanager
def _in_livy_terms() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(map(as_livy_fault, error.faults), code=error.code) from None
    except BerthError as error:
        error.remedy = with_livy_names(error.remedy)
        raise
