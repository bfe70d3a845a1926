"""A job's transitions. Each is pure, and returns the very same job if it does not apply.

    queued -> starting -> running -> (attempt concluded) -> succeeded, failed, cancelled or queued

An attempt is concluded first, so that its outcome is on disk before anything is deleted. The job
is settled only once nothing of the attempt runs.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from orchestrator.errors import Reason
from orchestrator.plan import Attempt, Plan
from orchestrator.plan.spark_ports import ui_port
from orchestrator.records import TURN, AttemptRecord, JobRecord, Observation, Pause
from orchestrator.scheduler import restored, retries
from orchestrator.scheduler.deadlines import clocks_after_pause, clocks_for_nodes, deadlines_of
from orchestrator.sizing.sizes import conf_of, describe_change
from orchestrator.sizing.totals import requested_by, usage_until, with_cause, with_measurements
from orchestrator.spec import Config
from orchestrator.spec.parsers.values import format_duration
from orchestrator.status import Action, State
from orchestrator.usage import Role, Sizing, Used
from simulator.rules.retries import Blame


def next_attempt(job: JobRecord) -> Attempt:
    number = job.attempt.number + 1 if job.attempts else 1
    return Attempt(job.id, number, job.on_demand, sizes=conf_of(job.sizing))


def this_attempt(job: JobRecord) -> Attempt:
    attempt = job.attempt
    return Attempt(
        job.id, attempt.number, job.on_demand, attempt.preferred_node, conf_of(job.sizing)
    )


def begin(
    job: JobRecord,
    plan: Plan,
    config: Config,
    now: datetime,
    *,
    config_digest: str,
    api_server: str | None,
    choice: str | None = None,
    has_other_cluster: bool = False,
    has_spot_elsewhere: bool = False,
) -> JobRecord:
    """Record the intent to launch, under a name that no other attempt will have.

    `config` is that of the cluster that was chosen, and `choice` says why it was.
    """
    if job.state is not State.QUEUED or plan.attempt != next_attempt(job):
        return job
    attempt = AttemptRecord(
        number=plan.attempt.number,
        name=plan.name,
        cluster=config.cluster,
        cluster_choice=choice,
        namespace=plan.namespace,
        state=State.STARTING,
        created_at=now,
        on_spot=plan.on_spot,
        has_other_cluster=has_other_cluster,
        has_spot_elsewhere=has_spot_elsewhere,
        backend=config.backend,
        api_server=api_server,
        plan_digest=plan.digest,
        instances=plan.instances,
        preferred_node=plan.attempt.driver_node,
        timeout=plan.policy.timeout,
        cleanup_after=plan.policy.cleanup_after,
        config_digest=config_digest,
        start_timeout=config.start_timeout,
        spot_fallback_after=config.spot_fallback_after,
        usage=requested_by(plan),
        ui_port=ui_port(plan.conf),
    )
    cleared = dict.fromkeys(("reason", "not_before", "held_by_config", "executors", "links"))
    begun = {"state": State.STARTING, "attempts": (*job.attempts, attempt), "waits_for": ""}
    return _with(job, cluster=attempt.cluster, **begun, **cleared)


def count(job: JobRecord, requests: dict[str, float], allowance: int | None = None) -> JobRecord:
    """Record what the live attempt counts for against its queue's limits."""
    return _with_attempt(job, requests=requests, allowance=allowance) if job.state.is_live else job


def hold(job: JobRecord, reason: Reason | None, attempt: Attempt, **changes: Any) -> JobRecord:
    """Say why admission holds the job, unless it has moved on from waiting for that attempt."""
    is_current = job.state is State.QUEUED and attempt == next_attempt(job) and not job.is_parked
    return _with(job, reason=reason, **changes) if is_current else job


def join_line(job: JobRecord, line: str, attempt: Attempt, config_digest: str) -> JobRecord:
    return hold(job, job.reason, attempt, waits_for=line, lined_by_config=config_digest)


def leave_line(job: JobRecord) -> JobRecord:
    return _with(job, waits_for="", lined_by_config=None)


def take_turn(job: JobRecord) -> JobRecord:
    """Let admission see a job that has waited for the others of its schedule."""
    return _with(job, waits_for="") if job.waits_for == TURN else job


def reconsider(job: JobRecord, now: datetime) -> JobRecord:
    """Drop the reason and the backoff that a config gave a job, since that config is gone."""
    if job.state is not State.QUEUED or not job.held_by_config:
        return job
    not_before = job.not_before and min(job.not_before, now)
    return _with(job, reason=None, not_before=not_before, held_by_config=None)


def park(job: JobRecord, reason: Reason) -> JobRecord:
    """Have admission pass over a queued job that the config cannot run."""
    if job.state is not State.QUEUED or job.is_restored:
        return job
    return _with(job, is_parked=True, reason=reason, held_by_config=None)


def unpark(job: JobRecord) -> JobRecord:
    is_waiting = job.is_parked and job.state is State.QUEUED and not job.is_restored
    return _with(job, is_parked=False, reason=None) if is_waiting else job


def fall_back(job: JobRecord, config: Config) -> JobRecord:
    """Give up on spot nodes for a job that has waited for them in the queue."""
    cause = f"Spot nodes had no room for {format_duration(config.spot_fallback_after)}"
    if job.spot_tried:
        cause = "No other cluster has spot nodes with room"
    reason = Reason(
        "spot_fallback",
        f"{cause}, so the job runs on demand instead.",
        "To wait longer for spot nodes, raise `spotFallbackAfter`.",
    )
    is_queued = job.state is State.QUEUED
    return _with(job, on_demand=True, reason=reason, waits_for="") if is_queued else job


def pass_over(job: JobRecord, clusters: Iterable[str], attempt: Attempt) -> JobRecord:
    """Count these clusters among those that refuse a queued job, as they would never launch it."""
    refused_by = tuple(dict.fromkeys((*job.refused_by, *clusters)))
    return hold(job, job.reason, attempt, refused_by=refused_by, waits_for="")


def stall(job: JobRecord, reason: Reason, now: datetime) -> JobRecord:
    """Say why a live job is not moving, when it is Berth itself that is held up."""
    return _with(_paused(job, Pause.OUTAGE, now), reason=reason) if job.state.is_live else job


def resume(job: JobRecord, config: Config, now: datetime) -> JobRecord:
    """Start the live attempt's clocks again, after a pause or a time with no server to watch it."""
    if job.attempt.state.is_final or not job.attempt.launched_at:
        return job
    clocks = clocks_after_pause(job.attempt, config, now)
    return _with_attempt(job, pause=None, paused_at=None, **clocks)


def warn(job: JobRecord, warning: str) -> JobRecord:
    return job if warning in job.warnings else _with(job, warnings=(*job.warnings, warning))


def reject(job: JobRecord, reason: Reason, now: datetime) -> JobRecord:
    """Fail a queued job that can never be launched."""
    return _finish(job, State.FAILED, reason, now) if job.state is State.QUEUED else job


def cancel(job: JobRecord, now: datetime, by: Action | None = None) -> JobRecord:
    """End a queued job at once, or ask a live one's runner to stop it."""
    if job.state.is_final or job.cancel_requested:
        return job
    job = job.with_action(by or Action(type="cancel", time=now), cancel_requested=True)
    return _finish(job, State.CANCELLED, _cancelled(job), now) if job.state is State.QUEUED else job


def mark_removed(job: JobRecord, number: int) -> JobRecord:
    return _with_attempt(job, removed=True) if job.attempt.number == number else job


def observe(job: JobRecord, seen: Observation, config: Config, now: datetime) -> JobRecord:
    """Record what the backend sees of the live attempt, and conclude it if it has ended."""
    if job.attempt.state.is_final:
        return job
    if seen.warning:
        job = warn(job, seen.warning)
    if not job.attempt.launched_at:  # Its clocks start only now.
        job = _with_attempt(job, launched_at=now, pause=None, paused_at=None)
    if job.attempt.pause and seen.pause not in (job.attempt.pause, Pause.OUTAGE):
        job = resume(job, config, now)
    if seen.state is not job.attempt.state or seen.executors not in (None, job.attempt.executors):
        job = _counted(job, now)
    attempt = job.attempt
    details = {
        "api_server": seen.api_server or attempt.api_server,
        "driver_node": seen.driver_node or attempt.driver_node,
        "executors": seen.executors or attempt.executors,
        "links": seen.links or attempt.links,
        "reclaimed": max(seen.reclaimed, attempt.reclaimed),
        "out_of_memory": seen.out_of_memory or attempt.out_of_memory,
    }
    if seen.state is State.RUNNING:  # So nothing has happened that a restored record lacks.
        job = _with(job, is_restored=False)
    has_run = seen.state in (State.RUNNING, State.SUCCEEDED) or seen.exit_code is not None
    if has_run and attempt.state is State.STARTING:
        job = _enter(job, State.RUNNING, started_at=now, stage_since=None)
    elif not has_run and attempt.state is State.RUNNING and seen.pause is Pause.HELD:
        job = _enter(job, State.STARTING, stage_since=now)  # Suspended: its driver starts afresh.
    if seen.state.is_final:
        job = _with_attempt(job, exit_code=seen.exit_code, **details)
        job = _with_attempt(job, failed_executor=seen.failed_executor)
        return conclude(job, seen.state, seen.reason, seen.blame, now)
    if seen.pause is not Pause.OUTAGE:
        since = (job.attempt.starved_since or now) if seen.starved else None
        job = _with_attempt(job, starved=seen.starved, starved_since=since)
        job = _with_attempt(job, **clocks_for_nodes(job.attempt, seen.awaits_node, now))
    job = _with_attempt(_paused(job, seen.pause, now) if seen.pause else job, **details)
    return _with(job, reason=seen.reason, executors=details["executors"], links=details["links"])


def conclude(
    job: JobRecord, state: State, reason: Reason | None, blame: Blame, now: datetime
) -> JobRecord:
    """Record the live attempt's outcome. The job stays live until it is settled."""
    if job.attempt.state.is_final:
        return job
    blamed = blame if state is State.FAILED else None
    job = _counted(job, now)
    return _with_attempt(job, state=state, reason=reason, blame=blamed, finished_at=now)


def measure(job: JobRecord, used: Mapping[Role, Used], now: datetime) -> JobRecord:
    """Record what the live attempt has used so far."""
    if job.attempt.state.is_final or not (used and (usage := job.attempt.usage)):
        return job
    measured = with_measurements(usage, used)
    return job if measured == usage else _counted(_with_attempt(job, usage=measured), now)


def explain_unmeasured(job: JobRecord, cause: str | None) -> JobRecord:
    usage = job.attempt.usage
    return _with_attempt(job, usage=with_cause(usage, cause)) if cause and usage else job


def point_to_executor(job: JobRecord, *, is_saved: bool) -> JobRecord:
    """Have the concluded attempt's remedy name its failed executor's output, if that was saved."""
    reason, executor = job.attempt.reason, job.attempt.failed_executor
    if reason is None or executor is None or not is_saved:
        return _with_attempt(job, failed_executor=None)
    pointer = f"`berth logs {job.id} --executor {executor}` has that executor's last output."
    remedy = reason.remedy if pointer in reason.remedy else f"{reason.remedy}\n{pointer}"
    return _with_attempt(job, reason=replace(reason, remedy=remedy))


def resize(job: JobRecord, old: Sizing, new: Sizing, now: datetime) -> JobRecord:
    """Have the concluded attempt be followed by one of another size, at no cost to `retries`."""
    if job.cancel_requested or job.attempt.blame is not Blame.JOB:
        return job
    change = describe_change(old.current, new.current)
    verb = "Raised" if new.raises > old.raises else "Went back to a larger size"
    action = Action(type="resize", time=now, detail=f"{verb}: {change}.")
    return _with_attempt(job, blame=Blame.SIZE).with_action(action, sizing=new)


def give_up_resizing(job: JobRecord, cause: str, remedy: str) -> JobRecord:
    """Add to the concluded attempt's reason why `sizing: auto` cannot help."""
    if job.attempt.reason is None:
        return job
    reason = job.attempt.reason.with_text(after=f"\nBerth cannot give it more memory. {cause}")
    return _with_attempt(job, reason=replace(reason, remedy=f"{reason.remedy}\n{remedy}".rstrip()))


def blame_config(job: JobRecord, config_digest: str) -> JobRecord:
    """Spare a job whose attempt could not be launched, if the config was edited meanwhile."""
    attempt = job.attempt
    has_failed_here = attempt.blame not in (None, Blame.REFUSED)
    could_not_launch = job.state.is_live and has_failed_here and not attempt.launched_at
    was_edited = not job.config_digest == attempt.config_digest == config_digest
    if could_not_launch and (was_edited or attempt.blame is Blame.CONFIG):
        return _with(_with_attempt(job, blame=Blame.CONFIG), held_by_config=config_digest)
    return job


def next_deadline(job: JobRecord, config: Config) -> datetime | None:
    return min((deadline.at for deadline in deadlines_of(job, config)), default=None)


def is_overdue(job: JobRecord, config: Config, now: datetime) -> bool:
    deadline = None if job.attempt.state.is_final else next_deadline(job, config)
    return deadline is not None and deadline <= now


def obey_cancel(job: JobRecord, now: datetime) -> JobRecord:
    return (
        conclude(job, State.CANCELLED, _cancelled(job), Blame.JOB, now)
        if job.cancel_requested
        else job
    )


def enforce(job: JobRecord, config: Config, now: datetime) -> JobRecord:
    """Conclude an attempt that was cancelled, or is out of time.

    Observe it first: while no server was looking, it may have started, or ended well.
    """
    if job.cancel_requested:
        return obey_cancel(job, now)
    for deadline in deadlines_of(job, config):
        if deadline.at <= now:
            return conclude(job, State.FAILED, deadline.reason, deadline.blame, now)
    return job


def settle(job: JobRecord, now: datetime) -> JobRecord:
    """Give the job its concluded attempt's outcome, or queue it again."""
    attempt = job.attempt
    if not job.state.is_live:
        return job
    if last := attempt.executors:
        job = _with(job, executors=last.model_copy(update={"pending": 0, "running": 0}))
    if links := attempt.links:
        job = _with(job, links=links.model_copy(update={"spark_ui": None}))
    if (retry := retries.retry_after(job, now)) is None and not restored.is_in_doubt(job):
        return _finish(job, attempt.state, retries.final_reason(job), now)
    if job.cancel_requested:
        return _finish(job, State.CANCELLED, _cancelled(job), now)
    if job.is_restored or retry is None:
        return restored.park(job)
    requeued = retries.requeued(job, retry, now)
    return _with(job, state=State.QUEUED, cluster=None, executors=None, **requeued)


def _cancelled(job: JobRecord) -> Reason:
    action = job.cancellation
    if action and action.type == "replace":
        return Reason("cancelled", f"The job was replaced. {action.detail}", "Follow that job.")
    by = f" by {action.user}" if action and action.user else ""
    return Reason(
        "cancelled", f"The job was cancelled{by}.", f"`berth rerun {job.id}` runs it again."
    )


def _enter(job: JobRecord, state: State, **changes: Any) -> JobRecord:
    """Move the live attempt to another stage, whose clocks are its own."""
    cleared = dict.fromkeys(("starved", "starved_since", "paused_at", "pause", "awaits_node_since"))
    job = _with_attempt(job, state=state, awaited_nodes_for=0, **cleared, **changes)
    return _with(job, state=state)


def _counted(job: JobRecord, now: datetime) -> JobRecord:
    """Add the time that the live attempt's pods have run since they were last counted."""
    return _with_attempt(job, usage=usage_until(job.attempt, now), counted_at=now)


def _paused(job: JobRecord, pause: Pause, now: datetime) -> JobRecord:
    return job if job.attempt.pause else _with_attempt(job, pause=pause, paused_at=now)


def _finish(job: JobRecord, state: State, reason: Reason | None, now: datetime) -> JobRecord:
    return _with(job, state=state, reason=reason, finished_at=now, not_before=None, waits_for="")


def _with(job: JobRecord, **changes: Any) -> JobRecord:
    is_same = all(getattr(job, name) == value for name, value in changes.items())
    return job if is_same else job.model_copy(update=changes)


def _with_attempt(job: JobRecord, **changes: Any) -> JobRecord:
    if all(getattr(job.attempt, name) == value for name, value in changes.items()):
        return job
    attempts = (*job.attempts[:-1], job.attempt.model_copy(update=changes))
    return job.model_copy(update={"attempts": attempts})
