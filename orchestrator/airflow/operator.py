"""The operator, which runs one job as a task.

Guarantees:
- The tries of a task share a retry key, so they never have two jobs running, and none runs a job
  once one has succeeded. A clear changes the key.
- A key is on record in Airflow before its job is submitted. So the first try after a clear can
  cancel the job from before it, even if nothing was there to hear of the clear.
- A job is cancelled only if its task is killed, cleared or out of time.
"""

from __future__ import annotations

import asyncio
import functools
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import TaskDeferralTimeout

from orchestrator.airflow.errors import error_of_call, error_of_job, error_of_stop
from orchestrator.airflow.hook import DEFAULT_CONNECTION, BerthHook, Server
from orchestrator.airflow.link import BerthJobLink
from orchestrator.airflow.task_log import TaskLog
from orchestrator.airflow.task_states import is_in_state
from orchestrator.airflow.templates import keeping_placeholders, render_job_file
from orchestrator.airflow.trigger import BerthTrigger, error_of_event
from orchestrator.client import Client
from orchestrator.client.requests import JobSource
from orchestrator.errors import BerthError
from orchestrator.status import JobStatus
from orchestrator.workflows.addresses import job_url
from orchestrator.workflows.following import Follower, Progress
from orchestrator.workflows.identity import TRY_LABEL, TaskTry
from orchestrator.workflows.interruptible import Interrupted, Interruptible
from orchestrator.workflows.preparing import PreparedJob, prepare_job
from orchestrator.workflows.task_jobs import TaskJobs

T = TypeVar("T")

_STORED_KEY = "berth_retry_key"
_INTERRUPT_SECONDS = 10


class BerthOperator(BaseOperator):
    """Runs a Spark job on a Berth server, and returns the job's id once it has succeeded.

    :param job: The path of a job file, a SparkApplication or a script, from the DAG's folder, or
        the content of such a file as a dict. A file is rendered with Jinja too.
    :param args: Arguments that replace the job's.
    :param overrides: New values for the job's fields, by their paths, as `berth submit --set`.
    :param base: The folder that the job's paths start from: by default the job file's, or the
        DAG's for a dict.
    :param berth_conn_id: A connection of the type `berth`.
    :param deferrable: Whether a triggerer waits for the job, and not the worker.
    :param poll_interval: The seconds between two looks at the job and its log.
    """

    template_fields: Sequence[str] = ("job", "args", "overrides", "base", "berth_conn_id")
    template_fields_renderers = {"job": "json", "overrides": "json"}  # noqa: RUF012
    operator_extra_links = (BerthJobLink(),)

    def __init__(
        self,
        *,
        job: JobSource,
        args: Sequence[object] | None = None,
        overrides: Mapping[str, Any] | None = None,
        base: str | os.PathLike[str] | None = None,
        berth_conn_id: str = DEFAULT_CONNECTION,
        deferrable: bool = True,
        poll_interval: float = 5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(poll_interval, int | float) or not 0 < poll_interval < float("inf"):
            raise ValueError(
                f"poll_interval is {poll_interval!r}. Give a number of seconds above 0."
            )
        # Airflow renders templates only in text.
        self.job = os.fspath(job) if isinstance(job, Path) else job
        self.base = os.fspath(base) if isinstance(base, Path) else base
        self.args, self.overrides, self.berth_conn_id = args, overrides, berth_conn_id
        self.deferrable, self.poll_interval = deferrable, poll_interval
        # What `on_kill` needs. It runs in a signal handler, where it can't ask Airflow anything.
        self._is_killed = False
        self._work: Interruptible[Any] | None = None
        self._target: tuple[Server, str] | None = None

    def render_template(self, content: Any, *args: Any, **kwargs: Any) -> Any:
        render = super().render_template
        if isinstance(content, str):
            return keeping_placeholders(content, lambda text: render(text, *args, **kwargs))
        return render(content, *args, **kwargs)

    def execute(self, context: Context) -> str:
        this_try = _try_of(context)
        try:
            server = BerthHook(self.berth_conn_id).server()
            self._target = server, this_try.key
            job = self._run(server, lambda client: self._start(client, server, this_try, context))
        except BerthError as error:
            raise error_of_call(error, self.berth_conn_id) from None
        if self.deferrable and not job.state.is_final:
            trigger = BerthTrigger(job.id, this_try.key, self.berth_conn_id, self.poll_interval)
            timeout = self._time_left(context)
            self.defer(trigger=trigger, method_name="execute_complete", timeout=timeout)
        try:
            ended = self._run(server, lambda client: self._follow(client, job.id), job.id)
        except BerthError as error:
            raise error_of_call(error, self.berth_conn_id, job.id) from None
        if failure := error_of_job(ended):
            raise failure
        return job.id

    def execute_complete(self, context: Context, event: dict[str, Any]) -> str:
        if failure := error_of_event(event):
            raise failure
        return str(event["job_id"])

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context
    ) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except TaskDeferralTimeout:  # Airflow calls no `on_kill` for this, here or in the trigger.
            self._cancel(BerthHook(self.berth_conn_id).server(), _try_of(context).key)
            raise

    def on_kill(self) -> None:
        self._is_killed = True
        if self._work:
            self._work.interrupt(_INTERRUPT_SECONDS)
        if self._target:
            self._cancel(*self._target)

    def _run(
        self, server: Server, step: Callable[[Client], Awaitable[T]], job_id: str | None = None
    ) -> T:
        """Run a step that `on_kill` can interrupt."""

        async def work() -> T:
            if self._is_killed:
                raise Interrupted
            async with server.client() as client:
                return await step(client)

        self._work = running = Interruptible(work)
        try:
            return running.result()
        except Interrupted:
            raise error_of_stop(job_id) from None

    async def _start(
        self, client: Client, server: Server, this_try: TaskTry, context: Context
    ) -> JobStatus:
        log = TaskLog(self.log)
        await self._take_over(client, this_try.key, context)
        prepared = await asyncio.to_thread(self._prepare, this_try, context)
        jobs = TaskJobs(client, this_try.key, log.warn)
        job = await jobs.start(prepared)
        # A task that defers at once is gone before its next heartbeat, which would tell of a kill.
        if self.deferrable and not await is_in_state(context["ti"], "running"):
            await log.cancelling(jobs)
            raise Interrupted

        url, first_try = job_url(server.page_url, job.id), job.labels.get(TRY_LABEL)
        if first_try in (None, str(this_try.try_number)):
            log.write(f"Submitted the job {job.id}. {url}")
            for warning in dict.fromkeys([*map(str, prepared.document.warnings), *job.warnings]):
                log.warn(warning)
        else:
            log.write(f"Found the job {job.id} of try {first_try}, so no other is submitted. {url}")
        for key, value in (("job_id", job.id), (BerthJobLink().xcom_key, url)):
            await asyncio.to_thread(context["ti"].xcom_push, key, value)
        return job

    async def _take_over(self, client: Client, key: str, context: Context) -> None:
        """Cancel what still runs from before the task was cleared, and record the new key."""
        log, store = TaskLog(self.log), context["task_state_store"]
        if (earlier := await asyncio.to_thread(store.get, _STORED_KEY)) == key:
            return
        if earlier:
            for job in await TaskJobs(client, str(earlier), log.warn).cancel_without_timeout():
                log.write(f"The task was cleared, so its earlier job {job.id} is now {job.state}.")
        await asyncio.to_thread(store.set, _STORED_KEY, key)

    def _prepare(self, this_try: TaskTry, context: Context) -> PreparedJob:
        return prepare_job(
            self.job,
            Path(self.dag.folder),
            base=self.base,
            args=self.args,
            overrides=self.overrides,
            labels=this_try.labels,
            render=functools.partial(render_job_file, self.dag, context),
        )

    async def _follow(self, client: Client, job_id: str) -> JobStatus:
        log = TaskLog(self.log)
        follower = Follower(client, job_id, Progress(), log.write, log.warn)
        return await follower.follow(self.poll_interval)

    def _cancel(self, server: Server, key: str) -> None:
        async def cancel() -> None:
            log = TaskLog(self.log)
            async with server.client() as client:
                await log.cancelling(TaskJobs(client, key, log.warn))

        Interruptible(cancel).result()

    def _time_left(self, context: Context) -> timedelta | None:
        """Return the rest of `execution_timeout`, which Airflow does not apply while deferred."""
        if not self.execution_timeout:
            return None
        left: timedelta = context["ti"].start_date + self.execution_timeout - datetime.now(UTC)
        return max(left, timedelta(seconds=1))  # Airflow takes zero for no limit.


def _try_of(context: Context) -> TaskTry:
    ti = context["ti"]
    return TaskTry(
        dag_id=ti.dag_id,
        task_id=ti.task_id,
        run_id=ti.run_id,
        run_started_at=context["dag_run"].start_date,
        map_index=-1 if ti.map_index is None else ti.map_index,
        try_number=ti.try_number,
        max_tries=ti.max_tries,
    )
