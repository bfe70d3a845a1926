"""Runs a workload until nothing more can happen."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from simulator.cluster import Cluster
from simulator.replay.attempt import Attempt
from simulator.replay.backlog import Backlog
from simulator.replay.clock import Clock, Timer
from simulator.replay.job import Failure, Job
from simulator.replay.results import Phase, Result, qualified
from simulator.replay.scenario import NamedCluster, NodeLoss, Settings, Submission
from simulator.replay.schedules import Schedules
from simulator.replay.virtual_cluster import VirtualCluster
from simulator.replay.virtual_pod import VirtualPod
from simulator.rules.retries import FailedAttempt

# Without these, jobs with unlimited or very many retries could keep a replay going for ever.
_MAX_ATTEMPTS = 100
_FEW_ATTEMPTS = 10
_MAX_RETRIED_PODS = 100_000  # Of all jobs together, in attempts past their first few.


def replay(
    cluster: Cluster,
    submissions: Sequence[Submission],
    losses: Sequence[NodeLoss],
    settings: Settings,
    on_progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Replay a workload on a cluster. It changes nothing, and equal inputs give equal results.

    As each job reaches its outcome, `on_progress` is told how many have, and out of how many. A
    skipped slot counts as one.
    """
    only = NamedCluster("", cluster, settings.pools)
    return replay_among([only], submissions, losses, replace(settings, pools=()), on_progress)


def replay_among(
    clusters: Sequence[NamedCluster],
    submissions: Sequence[Submission],
    losses: Sequence[NodeLoss],
    settings: Settings,
    on_progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Do as `replay` does for clusters that share the queues, and choose one for each attempt.

    Each cluster brings its own pools, and each loss names its cluster. Raise ValueError otherwise.
    """
    _require_known(clusters, submissions, losses)
    if settings.pools:
        raise ValueError("`settings.pools` belong to no cluster. Give them to a `NamedCluster`.")
    done = itertools.count(1)

    def count_outcome() -> None:
        if on_progress:
            on_progress(next(done), len(submissions))

    return _Replay(clusters, settings, count_outcome).run(submissions, losses)


def _require_known(
    clusters: Sequence[NamedCluster], submissions: Iterable[Submission], losses: Iterable[NodeLoss]
) -> None:
    names = [it.name for it in clusters]
    if not names or len(set(names)) < len(names) or (names[1:] and not all(names)):
        raise ValueError(f"The clusters are named {names}. Give one or more, each its own name.")
    used = {name for it in submissions for name in it.clusters or ()}
    if unknown := sorted(used.union(it.cluster for it in losses).difference(names)):
        raise ValueError(f"A job or a loss names the cluster {unknown[0]!r}. Use one of {names}.")


class _Replay:
    """Connects the queue, the attempts and the clusters, and drives the clock."""

    def __init__(
        self, clusters: Iterable[NamedCluster], settings: Settings, on_outcome: Callable[[], None]
    ) -> None:
        self._settings, self._on_outcome = settings, on_outcome
        self._clock = Clock()
        self._clusters = {
            it.name: VirtualCluster(it, settings, self._clock, self._nodes_changed)
            for it in clusters
        }
        self._backlog = Backlog(self._clusters, settings, self._clock)
        self._schedules = Schedules(self._clock, self._take_turn, self._replace)
        self._jobs: list[Job] = []
        self._skipped: list[Submission] = []
        self._attempts: dict[str, Attempt] = {}  # By job, in launch order.
        self._incomplete: dict[str, Attempt] = {}  # Those of them with pods that are not bound.
        self._backoffs: dict[str, Timer] = {}  # By job, until its retry is queued.
        self._turns = Counter[
            tuple[str, ...]
        ]()  # Under `naive`, by the clusters that jobs may use.
        self._starting = self._retried_pods = 0

    def run(self, submissions: Sequence[Submission], losses: Sequence[NodeLoss]) -> Result:
        clock, jobs = self._clock, self._jobs
        for loss in losses:
            clock.after(loss.at, functools.partial(self._lose, loss))
        for submission in sorted(submissions, key=lambda it: it.at):
            clock.after(submission.at, functools.partial(self._submit, submission))
        while clock.advance():
            self._bind()
            while self._backlog.is_stale:
                self._admit()
                self._bind()

        end = max(
            [job.timeline[-1].at for job in jobs] + [it.at for it in self._skipped], default=0
        )
        for job in jobs:
            if (last := job.timeline[-1]).phase in (Phase.QUEUED, Phase.STARTING, Phase.STARVED):
                cause, detail = self._backlog.reason_of(job) or (last.cause, last.detail)
                job.record(end, Phase.STUCK, cause, detail)
        planes = [it.plane for it in self._clusters.values()]
        return Result(
            jobs=tuple(job.result() for job in jobs),
            nodes=tuple(record for plane in planes for record in plane.records),
            end=end,
            preempted_pods=sum(plane.preemptions for plane in planes),
            skipped=tuple(self._skipped),
            clusters=tuple(filter(None, self._clusters)),
        )

    def _submit(self, submission: Submission) -> None:
        if self._schedules.skips(submission):
            self._skipped.append(submission)
            self._on_outcome()
            return
        job = Job(len(self._jobs), submission, self._clusters, self._reached_outcome)
        self._jobs.append(job)
        if self._settings.policy == "naive" or self._backlog.accept(job):
            self._schedules.submit(job)

    def _take_turn(self, job: Job) -> None:
        if self._settings.policy == "naive":
            self._launch_in_turn(job)
        else:  # As on a server, its wait for a turn counts as time in the queue.
            self._backlog.enqueue(job, since=job.timeline[0].at)

    def _replace(self, job: Job) -> None:
        if attempt := self._attempts.get(job.id):
            attempt.stop()
            self._release(attempt)
        elif backoff := self._backoffs.pop(job.id, None):
            backoff.cancel()
        else:
            self._backlog.remove(job)
        detail = "It had not ended by the next slot of its schedule."
        job.record(self._clock.now, Phase.REPLACED, "overlap", detail)

    def _reached_outcome(self, job: Job) -> None:
        self._schedules.reached_outcome(job)
        self._on_outcome()

    def _bind(self) -> None:
        for cluster in self._clusters.values():
            self._bind_on(cluster)

    def _bind_on(self, cluster: VirtualCluster) -> None:
        bound = cluster.plane.schedule()
        cluster.headroom.bindings += len(bound)
        for pod in bound:
            (attempt := self._attempts[pod.job]).bound(pod)
            if attempt.is_complete:
                del self._incomplete[pod.job]
            # A driver lands where it was booked. An executor may land elsewhere, and free its room.
            self._backlog.is_stale |= bool(pod.index) and self._backlog.awaits_bindings
        if preempted := cluster.plane.take_victims():
            for job_id, pods in _by_job(preempted).items():
                self._disrupted(job_id).preempt(pods)
            self._backlog.is_stale = True

    def _admit(self) -> None:
        slots = self._settings.max_starting - self._starting
        if self._settings.max_running is not None:
            slots = min(slots, self._settings.max_running - len(self._attempts))
        unbound = (it.unbound() for it in self._incomplete.values())
        for job, it in self._backlog.admit(unbound, slots):
            self._launch(job, it.cluster, it.cause, it.detail, it.driver_node)

    def _launch_in_turn(self, job: Job) -> None:
        """Launch on the next of the job's clusters, whatever their room."""
        names = tuple(job.next_attempts)
        name = names[self._turns[names] % len(names)]
        self._turns[names] += 1
        if not name:
            self._launch(job, name)
            return
        ground = "whose turn it is" if names[1:] else "its only choice"
        self._launch(job, name, "in_turn", f"The job goes to the cluster {name}, {ground}.")

    def _launch(
        self, job: Job, name: str, cause: str = "", detail: str = "", node: str | None = None
    ) -> None:
        cluster, planned = self._clusters[name], job.launch(self._clock.now, name, cause, detail)
        self._starting += 1
        attempt = Attempt(
            job,
            planned,
            node,
            cluster.plane,
            self._clock,
            self._settings,
            self._started,
            self._ended,
        )
        self._attempts[job.id] = self._incomplete[job.id] = attempt
        cluster.live.add(attempt.live)

    def _started(self) -> None:
        self._starting -= 1
        self._backlog.is_stale |= self._backlog.awaits_slots

    def _release(self, attempt: Attempt) -> None:
        del self._attempts[attempt.job.id]
        self._incomplete.pop(attempt.job.id, None)
        self._clusters[attempt.cluster].live.remove(attempt.job.id)
        self._starting -= attempt.started_at is None
        self._backlog.is_stale = True

    def _ended(self, attempt: Attempt, failure: Failure | None) -> None:
        job = attempt.job
        self._release(attempt)
        if failure is None:
            job.record(self._clock.now, Phase.FINISHED)
        elif self._settings.policy == "naive" or not self._retry(attempt, failure):
            job.record(self._clock.now, Phase.FAILED, failure.cause, failure.detail)

    def _retry(self, attempt: Attempt, failure: Failure) -> bool:
        """Queue the job again if the retry rules allow it, and return whether they do."""
        job, now = attempt.job, self._clock.now
        ran_for = 0 if attempt.started_at is None else now - attempt.started_at
        elsewhere = job.has_spot_elsewhere(attempt.cluster)
        failed = FailedAttempt(
            failure.blame, ran_for, attempt.on_spot, attempt.reclaimed, elsewhere
        )
        retry = job.retry_after(failed, attempt.cluster, self._settings.retries)
        if retry is None:
            return False
        cause, detail = failure.cause, f"Attempt {job.attempts} failed. {failure.detail}"
        if retry.falls_back:
            cause, detail = "spot_fallback", f"{detail} The next runs on demand."
        elif retry.leaves_cluster:
            cause, detail = (
                "spot_elsewhere",
                f"{detail} The next tries another cluster's spot nodes.",
            )
        if limit := self._limit_on_retries(job):
            job.record(now, Phase.STUCK, cause, f"{detail} {limit}")
        else:
            if job.attempts >= _FEW_ATTEMPTS:
                self._retried_pods += 1 + attempt.live.gang.executors
            job.record(now, Phase.QUEUED, cause, detail)
            requeue = functools.partial(self._end_backoff, job)
            self._backoffs[job.id] = self._clock.after(retry.delay, requeue)
        return True

    def _end_backoff(self, job: Job) -> None:
        del self._backoffs[job.id]
        self._backlog.enqueue(job)

    def _limit_on_retries(self, job: Job) -> str | None:
        """Say why the replay does not follow a retry that the live scheduler would make."""
        if job.attempts >= _MAX_ATTEMPTS:
            if job.submission.retries is None:
                return "It would be retried for ever."
            if job.submission.retries > _MAX_ATTEMPTS:
                return f"It would be retried, but a replay follows {_MAX_ATTEMPTS} attempts."
        if job.attempts >= _FEW_ATTEMPTS and self._retried_pods >= _MAX_RETRIED_PODS:
            return f"It would be retried, but a replay's retries end at {_MAX_RETRIED_PODS:,} pods."
        return None

    def _lose(self, loss: NodeLoss) -> None:
        cluster = self._clusters[loss.cluster]
        for job_id, pods in _by_job(cluster.plane.lose(loss.node)).items():
            self._disrupted(job_id).lose(pods, qualified(loss.cluster, loss.node))
        cluster.nodes_changed()

    def _disrupted(self, job_id: str) -> Attempt:
        """Return the attempt of a job that is about to be told that it has lost pods."""
        return self._incomplete.setdefault(job_id, self._attempts[job_id])

    def _nodes_changed(self) -> None:
        self._backlog.is_stale = True


def _by_job(pods: Iterable[VirtualPod]) -> dict[str, list[VirtualPod]]:
    by_job = defaultdict(list)
    for pod in pods:
        by_job[pod.job].append(pod)
    return by_job
