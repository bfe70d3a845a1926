"""Measures what an attempt uses, by asking its driver's REST API from time to time.

Guarantees:
- One task samples each attempt. Nothing that goes wrong in it reaches the runner, or the job.
- A driver is asked less often as it ages and as its answers grow, and all of a server's attempts
  share one rate. What a job does after its last sample is not seen.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

import structlog

from orchestrator.backends.base import Backend
from orchestrator.backends.driver_ui import NoUi
from orchestrator.errors import BerthError
from orchestrator.records import JobRecord
from orchestrator.sizing.samples import Sample, Tally, application_id
from orchestrator.timing import cancel_all

_SHORTEST_WAIT, _LONGEST_WAIT = 1, 30
_WAIT_PER_AGE = 0.1
_BYTES_PER_SECOND = 50_000
_SAMPLES_AT_ONCE, _SAMPLES_PER_SECOND = 16, 20
_SAMPLE_SECONDS = 20
_STORED_EVERY = 20  # Seconds.
_APPLICATIONS = "/api/v1/applications"
_NOT_SPARK = "The port of the driver's UI does not answer as Spark's REST API does."
_TOO_SHORT = "Its Spark session ended before Berth could take a sample."

log = structlog.get_logger()


class SampleRate:
    """Gives each sample its turn. One object serves all of a leader's attempts."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(_SAMPLES_AT_ONCE)
        self._next_at = 0.0

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._slots:
            now = time.monotonic()
            self._next_at = max(self._next_at + 1 / _SAMPLES_PER_SECOND, now)
            await asyncio.sleep(self._next_at - now)
            yield


class UsageSampler:
    def __init__(
        self, backend: Backend, job: JobRecord, rate: SampleRate, on_news: Callable[[], None]
    ) -> None:
        """`on_news` is called when `tally` is worth storing."""
        self._backend, self._job, self._rate, self._on_news = backend, job, rate, on_news
        self._task: asyncio.Task[None] | None = None
        self._application: str | None = None
        self.tally = Tally()
        self.failure: str | None = None  # What to say if the attempt ends with no sample.

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._sample_for_ever())

    async def aclose(self) -> None:
        if self._task:
            await cancel_all(self._task)

    async def _sample_for_ever(self) -> None:
        self.failure = _TOO_SHORT
        since, stored_at = time.monotonic(), None
        while True:
            size = 0
            try:
                async with self._rate.turn(), asyncio.timeout(_SAMPLE_SECONDS):
                    size = await self._sample()
            except NoUi as error:
                self.failure = f"{error.message} {error.remedy}"
                return
            except (BerthError, TimeoutError, ValueError) as error:
                self._note(error, time.monotonic() - since)
            except Exception:
                log.exception("cannot measure the job", job=self._job.id)
                self.failure = "Berth failed. See the server's log."
                return
            now = time.monotonic()
            if size and (stored_at is None or now - stored_at > _STORED_EVERY):
                since, stored_at = since if stored_at else now, now
                self._on_news()
            by_age = min(max((now - since) * _WAIT_PER_AGE, _SHORTEST_WAIT), _LONGEST_WAIT)
            await asyncio.sleep(max(by_age, size / _BYTES_PER_SECOND))

    def _note(self, error: Exception, age: float) -> None:
        self._application = None  # The job may have started another session.
        if isinstance(error, ValueError) and age > _LONGEST_WAIT:
            self.failure = _NOT_SPARK
        elif age > _LONGEST_WAIT:  # What a pod answers is private, so no error is quoted.
            self.failure = "The driver's UI never answered. `berth ui` says why while a job runs."

    async def _sample(self) -> int:
        """Add a sample to the tally, and return its size in bytes."""
        if self._application is None:
            self._application = application_id(await self._get(_APPLICATIONS))
        root = f"{_APPLICATIONS}/{self._application}"
        sample = Sample(
            await self._get(f"{root}/allexecutors"),
            await self._get(f"{root}/stages"),
            await self._get("/metrics/json/"),
        )
        self.tally = await asyncio.to_thread(self.tally.add, sample)
        return sum(map(len, sample))

    async def _get(self, target: str) -> bytes:
        answer = await self._backend.fetch_ui(self._job.id, self._job.attempt, target)
        return answer.body if answer.status == HTTPStatus.OK else b""
