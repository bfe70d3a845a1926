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
from orchestrator.backends.driver_ui import MAX_BODY_BYTES, NoUi, UiAnswerTooLarge
from orchestrator.errors import Unavailable
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.sizing.samples import Sample, Tally, application_id
from orchestrator.timing import cancel_all

_SHORTEST_WAIT, _LONGEST_WAIT = 1, 30
_WAIT_PER_AGE = 0.1
_BYTES_PER_SECOND = 50_000
_SAMPLES_AT_ONCE, _SAMPLES_PER_SECOND = 16, 20
_SAMPLE_SECONDS = 20
_STORED_EVERY = 20  # Seconds.
_APPLICATIONS = "/api/v1/applications"
_NO_ANSWER = "Spark's REST API never answered. While a job runs, its Spark UI's page says why."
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
        self, backend: Backend, attempt: OpenAttempt, rate: SampleRate, on_news: Callable[[], None]
    ) -> None:
        """`on_news` is called when `tally` is worth storing."""
        self._backend, self._attempt, self._rate, self._on_news = backend, attempt, rate, on_news
        self._task: asyncio.Task[None] | None = None
        self._application: str | None = None
        self._received = 0  # Bytes, in the last try.
        self.tally = Tally()
        self.failure: str | None = None  # What to say if the attempt ends with no sample.

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._sample_for_ever())

    async def aclose(self) -> None:
        """Stop, until the next `start`."""
        if task := self._task:
            self._task = None
            await cancel_all(task)

    async def _sample_for_ever(self) -> None:
        self.failure = _TOO_SHORT
        since, stored_at = time.monotonic(), None  # Of the first sample, once there is one.
        while True:
            self._received = 0
            try:
                has_sampled = await self._try_to_sample()
            except NoUi as error:
                self.failure = f"{error.message} {error.remedy}"
                return
            except Exception:
                log.exception("cannot measure the job", job=self._attempt.job.id)
                self.failure = "Berth failed. See the server's log."
                return
            now = time.monotonic()
            if has_sampled and (stored_at is None or now - stored_at > _STORED_EVERY):
                since, stored_at = since if stored_at else now, now
                self._on_news()
            elif stored_at is None and now - since > _LONGEST_WAIT:
                self.failure = _NO_ANSWER
            by_age = min(max((now - since) * _WAIT_PER_AGE, _SHORTEST_WAIT), _LONGEST_WAIT)
            await asyncio.sleep(max(by_age, self._received / _BYTES_PER_SECOND))

    async def _try_to_sample(self) -> bool:
        try:
            async with self._rate.turn(), asyncio.timeout(_SAMPLE_SECONDS):
                self._application = self._application or application_id(
                    await self._get(_APPLICATIONS)
                )
                root = f"{_APPLICATIONS}/{self._application}"
                paths = f"{root}/allexecutors", f"{root}/stages", "/metrics/json/"
                sample = Sample(*[await self._get(path) for path in paths])
                self.tally = await asyncio.to_thread(self.tally.add, sample)
        except (Unavailable, TimeoutError, ValueError):
            self._application = None  # The job may have started another session.
            return False
        return True

    async def _get(self, target: str) -> bytes:
        """Return the body of a good answer, or else nothing."""
        job = self._attempt.job
        try:
            answer = await self._backend.fetch_ui(job.id, job.attempt, target)
        except UiAnswerTooLarge:
            self._received += MAX_BODY_BYTES
            return b""
        self._received += len(answer.body)
        return answer.body if answer.status == HTTPStatus.OK else b""
