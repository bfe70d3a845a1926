"""Which pods of launched jobs have arrived, and which are still to come."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from simulator.admission.jobs import Live, Waiting
from simulator.model.labels import ROLE_LABEL
from simulator.model.pod import Pod, PodKey
from simulator.model.state import ClusterState


class JobPods(NamedTuple):
    """A job, with the pods that it has so far."""

    job: Live | Waiting
    has_driver: bool = False
    executors: int = 0  # Those that are bound.
    pending: tuple[Pod, ...] = ()

    @property
    def bound(self) -> tuple[bool, int]:
        return self.has_driver, self.executors

    @property
    def missing(self) -> int:
        """How many of the pods that the job wants are not bound."""
        return max(self.job.gang.executors - self.executors, 0) + (not self.has_driver)

    def pending_as(self, role: str) -> list[Pod]:
        return [pod for pod in self.pending if pod.labels.get(ROLE_LABEL) == role]


class PodsByJob:
    """A cluster's pods, by the job that their label names."""

    def __init__(self, job_label: str) -> None:
        self._job_label = job_label
        self._pods: dict[str, dict[PodKey, Pod]] = {}

    def update(self, state: ClusterState, changed: Iterable[Pod]) -> set[str]:
        """Apply pods that were added or removed, and return the ids of their jobs."""
        jobs = set()
        for pod in changed:
            if (job_id := pod.labels.get(self._job_label)) is None:
                continue
            jobs.add(job_id)
            own, key = self._pods.setdefault(job_id, {}), (pod.namespace, pod.name)
            if state.pods.get(key) is pod:
                own[key] = pod
            elif own.get(key) is pod:
                del own[key]
            if not own:
                del self._pods[job_id]
        return jobs

    def pods_of(self, job_id: str) -> Collection[Pod]:
        return self._pods.get(job_id, {}).values()

    def summarize(self, job: Live) -> JobPods:
        """Count the job's pods. A terminating one does not count, as Spark will replace it."""
        pods = self.pods_of(job.id)
        bound = [pod.labels.get(ROLE_LABEL) for pod in pods if pod.node and not pod.is_terminating]
        pending = tuple(pod for pod in pods if not pod.node)
        return JobPods(job, "driver" in bound, bound.count("executor"), pending)
