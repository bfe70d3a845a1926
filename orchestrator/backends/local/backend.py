"""The `local` backend, which runs `spark-submit` on this machine.

Each attempt runs under a wrapper process that outlives the server, and holds a file lock by which
any later server can adopt it. One thread for each attempt waits on that lock. All other file and
process work goes to the shared threads, so the event loop never blocks.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator import open_files
from orchestrator.backends.base import BundleSource, OnStray
from orchestrator.backends.driver_ui import NO_HEADERS, UiResponse, check_request
from orchestrator.backends.local import ui, wrapper
from orchestrator.backends.local.command import Command, Layout, path_of
from orchestrator.backends.local.executor_logs import ExecutorFiles
from orchestrator.backends.local.preparation import prepare_attempt
from orchestrator.backends.local.process import Wrapper, read_piece
from orchestrator.backends.local.working_dir import place_files
from orchestrator.buckets import Buckets, expand_patterns
from orchestrator.bundles import unpack
from orchestrator.bundles.archive import is_outside
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.memory import LOST_THREAD
from orchestrator.diagnosis.outcome import explain_by_log
from orchestrator.errors import BerthError, Reason, Unavailable
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord, Observation
from orchestrator.status import State
from orchestrator.timing import wait_for
from simulator.rules.retries import Blame

_LOG_POLL_SECONDS = 0.1  # A growing file sends no portable signal.
_LOST = Reason(
    "driver_lost",
    "The driver ended with no exit status: it was killed, or the machine restarted.",
    "Submit the job again if Berth does not retry it.",
)
_RUN_IN_THE_SHIPPED_FOLDER = (
    "The shipped folder has that file, but `berth run` starts the driver in your own directory. "
    "Run it from the shipped folder."
)


@dataclass(frozen=True)
class LocalBackend:
    folder: Path
    bundles: BundleSource
    buckets: Buckets
    isolate: bool = False
    working_dir: Path | None = None  # Drivers start here, or else among links to their code.
    ends_with_server: bool = False  # Jobs stop with this process, as nothing will adopt them.

    name = "local"
    max_running = max(4, os.cpu_count() or 1)
    api_server = None

    async def validate(self, plan: Plan) -> None:
        """Check only the buckets: Java or a file may be installed before the job starts."""
        self.buckets.require(each.bucket for each in plan.staging.downloads)

    def watching_strays(
        self, namespaces: Iterable[str], on_stray: OnStray
    ) -> AbstractContextManager[None]:
        """Report nothing, as only this server can start anything here."""
        return contextlib.nullcontext()

    @contextlib.asynccontextmanager
    async def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AsyncIterator[LocalRun]:
        yield LocalRun(self, Layout(self._folder_of(job_id, attempt)), changed)

    def executor_logs(self, job_id: str, attempt: AttemptRecord) -> ExecutorFiles:
        return ExecutorFiles(Layout(self._folder_of(job_id, attempt)))

    async def fetch_ui(
        self,
        job_id: str,
        attempt: AttemptRecord,
        target: str,
        headers: Mapping[str, str] = NO_HEADERS,
    ) -> UiResponse:
        check_request(attempt, target)
        return await ui.fetch_ui(self._folder_of(job_id, attempt), target, headers)

    def _folder_of(self, job_id: str, attempt: AttemptRecord) -> Path:
        return self.folder / f"{job_id}-{attempt.number}"


class LocalRun:
    def __init__(self, backend: LocalBackend, layout: Layout, changed: Callable[[], None]) -> None:
        self._backend, self._layout, self._changed = backend, layout, changed
        self._wrapper = Wrapper(layout.root)
        self._waiter: threading.Thread | None = None
        self._ended = asyncio.Event()
        self._exit_code: int | None = None

    async def launch(self, plan: Plan, check_lease: Callable[[], None]) -> None:
        if await asyncio.to_thread(self._wrapper.was_started):
            return
        backend, layout = self._backend, self._layout
        plan = replace(plan, staging=await expand_patterns(plan.staging, backend.buckets))
        try:
            command = await asyncio.to_thread(
                prepare_attempt,
                plan,
                layout,
                isolate=backend.isolate,
                ui_by_default=not backend.ends_with_server,
            )
            if plan.bundle:
                await self._unpack(plan.bundle)
            for each in plan.staging.downloads:
                await backend.buckets.download(each.bucket, each.key, layout.inbox / each.path)
            if not backend.working_dir:
                await asyncio.to_thread(place_files, command.files, layout.work)
            check_lease()
            await asyncio.to_thread(self._start, command)
        except OSError as error:
            if reason := open_files.exhausted(error):
                raise Unavailable.from_reason(reason) from None
            message = f"Cannot prepare the job in {layout.root}: {error}."
            raise BerthError(message, remedy="Check that disk.", code="launch_failed") from None

    async def observe(self, log: DriverLog, plan: Plan) -> Observation:
        is_first_look = self._waiter is None
        self._watch_for_exit()
        if is_first_look and not await asyncio.to_thread(self._wrapper.is_running):
            await self._ended.wait()  # A driver that ended unwatched must not show as running.
        if not self._ended.is_set():
            reason = LOST_THREAD if log.has_lost_thread else None
            return Observation(State.RUNNING, reason, is_reachable=True)
        if self._exit_code is None:
            return Observation(State.FAILED, _LOST, Blame.JOB)
        if self._exit_code:
            failed = explain_by_log(Observation(State.FAILED, exit_code=self._exit_code), log)
            if self._backend.working_dir and await self._is_shipped(log.missing_file()):
                assert failed.reason
                reason = replace(failed.reason, remedy=_RUN_IN_THE_SHIPPED_FOLDER)
                return replace(failed, reason=reason)
            return failed
        return Observation(State.SUCCEEDED, exit_code=0)

    async def lift_gates(self, allowance: int, check_lease: Callable[[], None]) -> None:
        """Do nothing, as executors here are a fixed number and have no gates."""

    async def delete_executors(self, plan: Plan, ids: Collection[int]) -> None:
        """Do nothing, as their files go with the attempt's folder."""

    async def is_current(self) -> bool:
        return True

    async def confirm_removal(self) -> bool:
        return True

    async def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        self._watch_for_exit()
        offset = int(cursor or 0)
        while True:
            had_ended = self._ended.is_set()
            if data := await asyncio.to_thread(read_piece, self._layout.root / wrapper.LOG, offset):
                offset += len(data)
                yield data, str(offset)
            elif had_ended:
                return
            else:
                await wait_for(self._ended, _LOG_POLL_SECONDS)

    async def shut_down(self, plan: Plan) -> None:
        seconds = plan.driver.template["spec"].get("terminationGracePeriodSeconds", 30)
        # Not in the loop's own pool, which a few long grace periods would use up.
        thread = ThreadPoolExecutor(1, thread_name_prefix="shut-down")
        try:
            await asyncio.wrap_future(thread.submit(self._wrapper.stop, seconds))
        finally:
            thread.shutdown(wait=False)

    async def stop(self) -> None:
        await asyncio.to_thread(self._wrapper.stop)

    async def remove(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._layout.root, ignore_errors=True)

    async def _is_shipped(self, path: str | None) -> bool:
        if not path or is_outside(path):
            return False
        return await asyncio.to_thread(os.path.exists, self._layout.code / path)

    async def _unpack(self, digest: str) -> None:
        with await asyncio.to_thread((self._layout.root / "code.tar.gz").open, "w+b") as packed:
            async for chunk in self._backend.bundles.chunks(digest):
                await asyncio.to_thread(packed.write, chunk)
            packed.seek(0)
            await asyncio.to_thread(unpack, packed, self._layout.code)

    def _start(self, command: Command) -> None:
        if command.main.startswith("file:") and not (main := path_of(command.main)).is_file():
            raise BerthError(
                f"There is no {main} on this machine, where `local://` points.",
                remedy="Give `main` as a plain path to ship it, or run the job on a cluster.",
                code="no_file",
            )
        cwd = self._backend.working_dir or self._layout.work
        self._wrapper.start(
            {
                "steps": command.steps,
                "env": command.env,
                "cwd": str(cwd),
                "open_files": open_files.INHERITED_LIMIT,
                "ends_with_server": self._backend.ends_with_server,
            }
        )

    def _watch_for_exit(self) -> None:
        """Start a daemon thread that waits for the exit, which may be days away."""
        loop = asyncio.get_running_loop()

        def wait() -> None:
            self._exit_code = self._wrapper.wait()
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._ended.set)
                loop.call_soon_threadsafe(self._changed)

        if self._waiter is None:
            self._waiter = threading.Thread(target=wait, daemon=True)
            self._waiter.start()
