"""The pods of one job."""

from dataclasses import dataclass, field

from simulator.cluster import Cluster
from simulator.gang.assignment import Pods, Role
from simulator.model.affinity import named_labels, raw_terms
from simulator.model.pod import Candidate
from simulator.model.pod_volumes import planned
from simulator.model.types import Json, Labels

_NO_DEFAULTS = Cluster()


@dataclass(frozen=True, slots=True)
class Gang:
    """A driver pod, and an executor pod to run `executors` times, or at least `min_executors`."""

    driver: Json
    executor: Json
    executors: int
    min_executors: int = 1
    # Cached, since admission needs it in every cycle for as long as the job waits.
    _parsed: Pods | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def needed(self) -> int:
        """How many executors the job needs in order to start work."""
        return min(self.min_executors, self.executors)

    @property
    def manifests(self) -> dict[Role, Json]:
        return {"driver": self.driver, "executor": self.executor}

    def pods(self, cluster: Cluster) -> Pods:
        """Return both pods parsed, with the cluster's LimitRange defaults."""
        pods = self._parsed or self._parse()
        if cluster.policies.limit_ranges:
            return Pods(*map(cluster.policies.with_defaults, pods))
        return pods

    def labelled(self, driver_labels: Labels, executor_labels: Labels) -> "Gang":
        """Return a copy with more labels on each pod. It reuses this gang's parsed pods."""
        driver, executor = self._parsed or self._parse()
        driver_pod, driver = _labelled(self.driver, driver, driver_labels)
        executor_pod, executor = _labelled(self.executor, executor, executor_labels)
        clone = Gang(driver_pod, executor_pod, self.executors, self.min_executors)
        object.__setattr__(clone, "_parsed", Pods(driver, executor))
        return clone

    def with_executors(self, executors: int) -> "Gang":
        """Return a copy with another number of executors. It reuses this gang's parsed pods."""
        clone = Gang(self.driver, self.executor, executors, self.min_executors)
        object.__setattr__(clone, "_parsed", self._parsed)
        return clone

    def without_manifests(self) -> "Gang":
        """Return a copy that takes far less memory. It can be counted and booked, not placed."""
        clone = Gang({}, {}, self.executors, self.min_executors)
        object.__setattr__(clone, "_parsed", self._parsed or self._parse())
        return clone

    def _parse(self) -> Pods:
        pods = Pods(*(_NO_DEFAULTS.candidate(planned(it)) for it in (self.driver, self.executor)))
        object.__setattr__(self, "_parsed", pods)
        return pods


def _labelled(pod: Json, parsed: Candidate, more: Labels) -> tuple[Json, Candidate]:
    labels, spec = {**parsed.labels, **more}, pod["spec"]
    pod = {**pod, "metadata": {**(pod.get("metadata") or {}), "labels": labels}}
    if parsed.footprint.terms or parsed.constraints.spread:
        terms = [term for term, _, _ in raw_terms(spec.get("affinity") or {})]
        if named_labels([*terms, *(spec.get("topologySpreadConstraints") or ())], more):
            # `matchLabelKeys` makes its rules depend on them.
            return pod, Candidate.parse(planned(pod))
    return pod, parsed._replace(labels=labels)
