"""One server's Prometheus metrics. Each counts what it commits, so those of replicas add up."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from orchestrator import open_files
from orchestrator.records import JobRecord
from orchestrator.status import UNFINISHED_STATES, QueueStatus, State
from orchestrator.telemetry.clusters import ClusterMetrics
from orchestrator.telemetry.notifications import NotificationMetrics

_QUICK = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
_SLOW = (0.1, 1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600)


class ReloadMetrics:
    """How the reloads of the config, or of the TLS files, have gone on this replica."""

    def __init__(self, subject: str, registry: CollectorRegistry) -> None:
        name = f"berth_{subject}"
        self._last = Gauge(
            f"{name}_last_reload_successful", "0 if the last reload was refused.", registry=registry
        )
        reloads = Counter(f"{name}_reloads", "Reloads, by result.", ["result"], registry=registry)
        self._successes, self._failures = reloads.labels("success"), reloads.labels("failure")
        self._last.set(1)

    def record(self, *, has_succeeded: bool) -> None:
        self._last.set(has_succeeded)
        (self._successes if has_succeeded else self._failures).inc()


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter, gauge, histogram = (
            functools.partial(Counter, namespace="berth", registry=self.registry),
            functools.partial(Gauge, namespace="berth", registry=self.registry),
            functools.partial(Histogram, namespace="berth", registry=self.registry),
        )
        queue, outcome = ["queue"], ["queue", "state", "cause"]
        self._jobs = gauge("jobs", "Unfinished jobs, in the whole database.", ["state", "queue"])
        amounts = ["queue", "resource"]
        self._paused = gauge("queue_paused", "1 while a queue is paused.", queue)
        self._oldest = gauge(
            "queue_oldest_wait_seconds", "The longest wait of a queued job.", queue
        )
        self._used = gauge("queue_used", "What a queue's live jobs count for.", amounts)
        self._limit = gauge("queue_limit", "A queue's limits, in the same units.", amounts)
        self._submitted = counter("jobs_submitted", "Jobs that were accepted.", queue)
        self._ended = counter("jobs_ended", "Jobs that ended, by reason code.", outcome)
        self._attempts_ended = counter("attempts_ended", "Attempts, by reason code.", outcome)
        self._wait = histogram("queue_wait_seconds", "Time in the queue.", queue, buckets=_SLOW)
        self._launch = histogram(
            "launch_seconds", "From admission until the attempt's objects exist.", buckets=_QUICK
        )
        self._start = histogram(
            "start_seconds", "From admission until the driver runs.", queue, buckets=_SLOW
        )
        self.slots = counter("slots", "Slots of schedules, by outcome.", ["queue", "outcome"])
        self.schedule_lag = gauge(
            "schedule_lag_seconds", "How long the leader has left a slot that is due."
        )
        self.watch_lag = histogram(
            "watch_lag_seconds", "From a create's answer until a watch shows it.", buckets=_QUICK
        )
        self.watches_down = gauge("watches_down", "Watches of jobs' objects that are failing.")
        self.logs_followed = gauge("logs_followed", "Drivers' logs that hold a connection open.")
        gauge(
            "logs_followed_limit", "How many can, under the limit on open files. Others are polled."
        ).set_function(open_files.left_for_drivers)
        self.checks_waiting = gauge("checks_waiting", "Checks that wait their turn.", ["lane"])
        self.checks_unanswered = counter(
            "checks_unanswered", "Checks that got no turn, or ran out of time.", ["cause"]
        )
        self.leader = gauge("leader", "1 on the server that runs the scheduler.")
        self.task_up = gauge("task_up", "0 while a background task is failing.", ["task"])
        self.task_failures = counter("task_failures", "Failures of background tasks.", ["task"])
        self.notifications = NotificationMetrics(self.registry)
        self.clusters = ClusterMetrics(self.registry)
        self.config_reloads = ReloadMetrics("config", self.registry)
        self.tls_reloads = ReloadMetrics("tls", self.registry)
        self.restart_required = gauge(
            "config_restart_required", "1 while a setting in the config file waits for a restart."
        )

    def count_jobs(self, counts: Mapping[tuple[State, str], int], queues: Iterable[str]) -> None:
        """Set the gauge of jobs. An empty queue shows as 0, to tell it from a failed scrape."""
        self._jobs.clear()
        zeros = {(state, queue): 0 for queue in queues for state in UNFINISHED_STATES}
        for (state, queue), count in {**zeros, **counts}.items():
            self._jobs.labels(state, queue).set(count)

    def describe_queues(self, queues: Iterable[QueueStatus]) -> None:
        for each in (self._paused, self._oldest, self._used, self._limit):
            each.clear()
        for queue in queues:
            self.slots.labels(queue.name, "missed")  # An alert on its increase needs the first 0.
            self._paused.labels(queue.name).set(queue.paused)
            self._oldest.labels(queue.name).set(queue.oldest_wait or 0)
            for gauge, amounts in ((self._used, queue.used), (self._limit, queue.limits)):
                for resource, amount in amounts.items():
                    gauge.labels(queue.name, resource).set(amount)

    def record_change(self, old: JobRecord | None, new: JobRecord) -> None:
        if old is None:
            self._submitted.labels(new.queue).inc()
            if new.schedule and not new.rerun_of:
                self.slots.labels(new.queue, "run").inc()
            return
        if new.state.is_final and not old.state.is_final:
            self._ended.labels(new.queue, new.state, new.reason.code if new.reason else "").inc()
        if old.state is State.QUEUED and new.state is State.STARTING:
            wait = _between(old.not_before or old.submitted_at, new.attempt.created_at)
            self._wait.labels(new.queue).observe(wait)
            if new.cluster:
                self.clusters.attempts.labels(new.cluster).inc()
        elif old.attempts:
            self._record_attempt(old, new)

    def _record_attempt(self, old: JobRecord, new: JobRecord) -> None:
        before, after = old.attempt, new.attempt
        if after.launched_at and not before.launched_at:
            self._launch.observe(_between(after.created_at, after.launched_at))
        if after.started_at and not before.started_at:
            self._start.labels(new.queue).observe(_between(after.created_at, after.started_at))
        if after.state.is_final and not before.state.is_final:
            cause = after.reason.code if after.reason else ""
            self._attempts_ended.labels(new.queue, after.state, cause).inc()


def _between(start: datetime, end: datetime) -> float:
    return max(0, (end - start).total_seconds())  # Two replicas' clocks may have given the times.
