"""Takes one attempt from its record to its removal: launch, follow, stop, settle, clean up.

Guarantees:
- One task runs each attempt, so its steps happen in order. Different attempts run concurrently.
- Every step starts from what is stored and can be repeated, so a runner adopts an attempt as
  readily as it launches one, and an outage only delays it.
- It uses the attempt's own plan, backend and timeouts, whatever the config now says. If an edit
  may be why the attempt cannot be launched, the job goes back to the queue and spends no retry.
- No deadline ends an attempt during an outage, or until the cluster has confirmed what was seen.
- The outcome is on disk before anything is deleted, and the job's state follows only once nothing
  of the attempt runs. So a retry never overlaps the attempt before it.
- While its cluster does not answer, it asks nothing of that. `dispatch.py` says when the job moves.
- A write applies only while this attempt is the job's last, and this server leads.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import structlog

from orchestrator.backends.base import AttemptBlocked, Backend, Run
from orchestrator.clusters.target import Target
from orchestrator.errors import BerthError, InvalidInput, Reason, Unavailable
from orchestrator.platform import Platform
from orchestrator.records import JobRecord, Observation
from orchestrator.scheduler import lifecycle, reasons, restored, retries
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.dispatch import Dispatch
from orchestrator.scheduler.dynamic_jobs import DynamicJobs
from orchestrator.scheduler.executor_log_saver import ExecutorLogSaver
from orchestrator.scheduler.log_batches import BatchRate
from orchestrator.scheduler.log_copier import LogCopier
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.pacing import Pacer
from orchestrator.scheduler.resizing import defer_remedy, resize_after
from orchestrator.scheduler.stall_explainer import StallExplainer
from orchestrator.scheduler.usage_sampler import SampleRate, UsageSampler
from orchestrator.spec import Config
from orchestrator.status import State
from orchestrator.store import signals
from orchestrator.store.writer import NotLeader, Transition
from orchestrator.timing import Interrupted, Interruptible, SmallEvent, backoff
from orchestrator.usage import Role, Used
from simulator.rules.retries import Blame

# A new node refuses requests for logs until its certificate is approved, which can take 75 s.
_LOG_PATIENCE = timedelta(minutes=2)
_WATCH_LAG = timedelta(seconds=1)
_LOG_LOST = "Some of the driver's output could not be saved. Its log says why."

log = structlog.get_logger()


@dataclass(frozen=True)
class Rates:
    """What all of a leader's runners share, so that its work does not grow with their number."""

    samples: SampleRate = field(default_factory=SampleRate)
    log_batches: BatchRate = field(default_factory=BatchRate)


@dataclass(frozen=True)
class _Attachment:
    """An attempt on its backend, and the tasks that collect its output and its usage."""

    target: Target
    run: Run
    copier: LogCopier
    saver: ExecutorLogSaver
    sampler: UsageSampler


class Runner:
    def __init__(
        self,
        context: LeaderContext,
        attempt: OpenAttempt,
        pacer: Pacer,
        rates: Rates,
        dynamic_jobs: DynamicJobs,
        on_change: Callable[[JobRecord], None],
    ) -> None:
        self._context, self._clock, self._on_change = context, context.clock, on_change
        self._job, self._plan, self._redactor = attempt.job, attempt.plan, attempt.redactor
        self._attempt, self._rates = attempt, rates
        self._number = attempt.job.attempt.number
        self.key = attempt.job.id, self._number
        self.is_cleaning_up = False
        self._wake = SmallEvent()
        self._attached: _Attachment | None = None
        self._dispatch, self._try = Dispatch(context, attempt), Interruptible()
        self._may_be_cancelled = self._is_waiting_for_cluster = False
        self._stalls = StallExplainer(context, attempt, pacer, self._wake.set)
        self._allowance = dynamic_jobs.add(attempt, self._wake.set)

    async def run(self) -> None:
        """Return when the attempt is gone, or another server leads."""
        cancelled = signals.cancel_requested(self._job.id)
        with (
            contextlib.suppress(NotLeader),
            self._context.store.signals.subscribed(self._on_cancel, cancelled),
        ):
            async with contextlib.AsyncExitStack() as attachment:
                await self._run_with_retries(attachment)

    def review_cluster(self) -> None:
        """Take note that some cluster has stopped or begun to answer, is lost, or has changed."""
        if self._is_waiting_for_cluster:
            self._wake.set()
        elif self._dispatch.is_held_up or self._is_retired:
            self._try.interrupt()

    @property
    def _is_retired(self) -> bool:
        """Whether the config now reaches the cluster by another connection, or not at all."""
        return bool(self._attached and self._attached.target.health.is_retired)

    async def _run_with_retries(self, attachment: contextlib.AsyncExitStack) -> None:
        # It stays attached from one try to the next, so that nothing which a watch shows is missed.
        platform = self._context.platform.get()
        for tries, delay in enumerate(backoff(longest=5)):
            try:
                if tries:
                    self._remember(await self._context.store.get_job(self._job.id))
                if not await self._wait_for_cluster(attachment):
                    return
                if self._must_attach_again(platform):
                    platform = self._context.platform.get()
                    await attachment.aclose()
                    continue
                async with self._try:
                    await self._run_once(self._attached or await self._attach(attachment))
                return
            except Interrupted:
                continue
            except NotLeader:
                raise
            except AttemptBlocked as error:
                await attachment.aclose()  # The next try may find a config that can run it.
                if self._job.state.is_final:
                    await self._leave_when_due(error)
                else:
                    await self._try_to_apply(self._stalled(error.reason))
            except BerthError as error:
                log.warning("will try again", job=self._job.id, cause=error.message)
                await self._try_to_apply(self._stalled(error.reason))
            except Exception as error:
                log.exception("cannot follow the job", job=self._job.id)
                await self._try_to_apply(self._failed(reasons.internal_error(error)))
            if not self._job.is_open:
                return
            await self._back_off(delay, attachment)

    async def _back_off(self, seconds: float, attachment: contextlib.AsyncExitStack) -> None:
        """Wait between tries, without holding on to a connection that closes meanwhile."""
        if self._is_retired:
            await attachment.aclose()
        with contextlib.suppress(Interrupted):
            async with self._try:
                await asyncio.sleep(seconds)

    def _must_attach_again(self, attached_under: Platform) -> bool:
        """Tell whether a new config may have mended the launch, or has retired the connection."""
        is_edited = attached_under is not self._context.platform.get()
        return self._is_retired or (is_edited and not self._job.attempt.launched_at)

    async def _wait_for_cluster(self, attachment: contextlib.AsyncExitStack) -> bool:
        """Return True once the attempt's cluster answers, or False if the job has left that."""
        self._is_waiting_for_cluster = True
        try:
            while self._is_mine(self._job) and self._job.is_open:
                self._wake.clear()
                if self._is_retired:
                    await attachment.aclose()
                if leave := await self._dispatch.way_out():
                    await attachment.aclose()
                    await self._apply(leave)
                elif stay := self._dispatch.staying():
                    if self._attached:  # Its requests would use up the turns of other clusters'.
                        await self._attached.sampler.aclose()
                    await self._apply(stay)
                    await self._wake.wait()
                else:
                    return True
            return False
        finally:
            self._is_waiting_for_cluster = False

    async def _attach(self, stack: contextlib.AsyncExitStack) -> _Attachment:
        job = self._job
        target = await self._context.platform.get().target_of(job.attempt)
        backend = target.backend
        run = await stack.enter_async_context(backend.attach(job.id, job.attempt, self._wake.set))
        copier = LogCopier(
            self._context, self._attempt, run, self._rates.log_batches, self._wake.set
        )
        executor_logs = backend.executor_logs(job.id, job.attempt)
        saver = ExecutorLogSaver(self._context, self._attempt, run, executor_logs)
        sampler = UsageSampler(backend, self._attempt, self._rates.samples, self._wake.set)
        for each in (copier, saver, sampler):
            stack.push_async_callback(each.aclose)
        self._attached = _Attachment(target, run, copier, saver, sampler)
        stack.callback(setattr, self, "_attached", None)
        return self._attached

    async def _run_once(self, attached: _Attachment) -> None:
        run = attached.run
        if not self._job.attempt.state.is_final:
            await self._launch(attached.target, run)
            try:
                await self._follow(attached)
            finally:
                await self._stalls.stop()
        if not self._job.state.is_final:
            await self._finish_collecting(attached)
            if (action := self._job.cancellation) and action.type == "replace":
                await run.shut_down(self._plan)
            await run.stop()
            await self._save_rest_of_log(run, attached.copier)
        await self._settle_and_remove(run)

    async def _launch(self, target: Target, run: Run) -> None:
        await self._apply(lambda job: lifecycle.obey_cancel(job, self._clock.now()))
        self._may_be_cancelled = True  # One may have come before this runner was listening.
        if self._job.attempt.launched_at or self._job.attempt.state.is_final:
            return
        if blocker := self._attempt.cannot_launch or await self._config_problem(target.backend):
            await self._apply(self._failed(blocker, Blame.CONFIG))
            return
        await target.health.confirm()  # While nothing has been sent, the job is free to move.
        try:
            await run.launch(self._plan, self._dispatch.before_sending)
        except Unavailable:
            raise
        except BerthError as error:  # A quota may free up, or a file appear, so `retries` apply.
            blame = Blame.REFUSED if self._job.attempt.has_other_cluster else Blame.JOB
            await self._apply(self._failed(reasons.launch_failed(error), blame))

    async def _config_problem(self, backend: Backend) -> Reason | None:
        """Say what the launch needs that the config has lost since admission, such as a bucket."""
        try:
            await backend.validate(self._plan)
        except InvalidInput as error:
            return reasons.cannot_launch(error)
        return None

    async def _follow(self, attached: _Attachment) -> None:
        run, copier, sampler = attached.run, attached.copier, attached.sampler
        if not self._job.attempt.pause:  # If it was adopted, it has gone unwatched for a while.
            await self._apply(lambda job: lifecycle.resume(job, self._config, self._clock.now()))
        while not self._job.attempt.state.is_final:
            self._wake.clear()
            is_overdue = lifecycle.is_overdue(self._job, self._config, self._clock.now())
            may_time_out = is_overdue and await run.is_current()
            seen = await run.observe(copier.driver_log, self._plan)
            if seen.state is State.RUNNING:
                copier.start()
            elif seen.state.is_final and seen.exit_code is not None:
                await self._save_rest_of_log(run, copier)  # The cause may be in its last lines.
                seen = await run.observe(copier.driver_log, self._plan)
            seen = self._allowance.explain(seen) if self._allowance else seen
            attached.saver.take(seen.spent_executors)
            if seen.is_reachable and self._plan.sizing != "off":
                sampler.start()
            seen = await self._stalls.explain(defer_remedy(seen, self._plan))
            await self._apply(self._observed(seen, sampler.tally.used, may_time_out))
            if not self._job.attempt.state.is_final:
                if self._allowance and seen.executor_pods:
                    await self._allowance.follow(run, seen.executor_pods, self._apply)
                deadline = lifecycle.next_deadline(self._job, self._config)
                if is_overdue:  # And yet it goes on, so the watch may need a moment.
                    deadline = self._clock.now() + _WATCH_LAG
                due = min(filter(None, (deadline, seen.recheck_at)), default=None)
                await self._clock.wait_until(due, self._wake)

    async def _finish_collecting(self, attached: _Attachment) -> None:
        """Stop measuring a concluded attempt, and save its executors' output before they go."""
        await attached.sampler.aclose()
        await self._apply(lambda job: lifecycle.explain_unmeasured(job, attached.sampler.failure))
        with_failed_tasks = attached.copier.driver_log.executors_with_failed_tasks
        is_saved = await attached.saver.finish(self._job.attempt.failed_executor, with_failed_tasks)
        await self._apply(lambda job: lifecycle.point_to_executor(job, is_saved=is_saved))

    async def _save_rest_of_log(self, run: Run, copier: LogCopier) -> None:
        """Save an ended driver's last output before its pod goes, or else say that it is lost."""
        give_up_at = self._clock.now() + _LOG_PATIENCE
        while delay := await copier.drain():
            await run.is_current()  # Raises in an outage, after which the time starts afresh.
            await self._apply(self._stalled(delay))
            if self._job.cancel_requested or self._clock.now() > give_up_at:
                break
        if not await copier.finish():
            await self._apply(lambda job: lifecycle.warn(job, _LOG_LOST))

    async def _settle_and_remove(self, run: Run) -> None:
        digest, now = self._context.platform.get().config_digest, self._clock.now
        await self._apply(lambda job: lifecycle.blame_config(job, digest))
        resize = await resize_after(self._context, self._job, self._plan)
        may_run_again = retries.retry_after(resize(self._job), now()) or restored.is_in_doubt(
            self._job
        )
        if not self._job.state.is_final and may_run_again:
            await run.remove()  # The next attempt may start only once this driver is gone.
            await self._apply(lambda job: lifecycle.settle(resize(self._removed(job)), now()))
            return
        self.is_cleaning_up = not self._job.attempt.cleanup_after
        await self._apply(lambda job: lifecycle.settle(resize(job), now()))
        await self._clock.wait_until(self._removal_time())
        await run.remove()
        await self._apply(self._removed)

    async def _leave_when_due(self, error: AttemptBlocked) -> None:
        """Give up removing an ended attempt that is out of reach, so that its plan is erased."""
        if self._clock.now() < self._removal_time():
            await self._clock.wait_until(self._removal_time())
            return
        log.warning("cannot remove what an ended job left", job=self._job.id, cause=error.message)
        await self._try_to_apply(self._removed)

    def _removal_time(self) -> datetime:
        attempt = self._job.attempt
        return (attempt.finished_at or self._clock.now()) + timedelta(seconds=attempt.cleanup_after)

    @property
    def _config(self) -> Config:
        return self._context.platform.get().config

    def _observed(
        self, seen: Observation, used: Mapping[Role, Used], may_time_out: bool
    ) -> Transition:
        seen = replace(seen, reason=seen.reason and self._redactor.reason(seen.reason))

        def transition(job: JobRecord) -> JobRecord:
            config, now = self._config, self._clock.now()
            job = lifecycle.observe(lifecycle.measure(job, used, now), seen, config, now)
            job = lifecycle.obey_cancel(job, now)
            return lifecycle.enforce(job, config, now) if may_time_out else job

        return transition

    def _failed(self, reason: Reason, blame: Blame = Blame.PLATFORM) -> Transition:
        reason = self._redactor.reason(reason)
        return lambda job: lifecycle.conclude(job, State.FAILED, reason, blame, self._clock.now())

    def _stalled(self, reason: Reason) -> Transition:
        reason = self._redactor.reason(reason)
        return lambda job: lifecycle.stall(job, reason, self._clock.now())

    def _removed(self, job: JobRecord) -> JobRecord:
        return lifecycle.mark_removed(job, self._number)

    def _on_cancel(self) -> None:
        self._may_be_cancelled = True
        self._wake.set()

    async def _apply(self, transition: Transition) -> None:
        """Store a transition, unless it would change nothing.

        Only a cancel changes a live job from elsewhere, so otherwise the copy here is current.
        """
        if self._may_be_cancelled or transition(self._job) is not self._job:
            self._may_be_cancelled = False  # If this fails, the job is read afresh.
            self._remember(
                await self._context.update_job(
                    self._job.id, lambda job: transition(job) if self._is_mine(job) else job
                )
            )

    async def _try_to_apply(self, transition: Transition) -> None:
        with contextlib.suppress(Exception):  # The next try meets the same error, and logs it.
            await self._apply(transition)

    def _remember(self, job: JobRecord) -> None:
        self._job = job
        if self._is_mine(job):
            self._attempt.remember(job)
            self._on_change(job)

    def _is_mine(self, job: JobRecord) -> bool:
        return job.attempt.number == self._number
