"""What each queue uses, whether that is within its limits, and which queue goes next."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from simulator.admission.jobs import Live, QueueRules, Waiting
from simulator.apiserver.quotas import charges
from simulator.cluster import Cluster
from simulator.gang.gang import Gang
from simulator.model.footprint import Footprint
from simulator.model.resources import Amounts, from_scheduler_units, parse_amounts
from simulator.quantity import format_quantity

_REQUESTS = "requests."


def exceeds_limits(gang: Gang, rules: QueueRules) -> str | None:
    """Return why the job alone would exceed its queue's limits, or None if it would not."""
    return _excess(demand_of(gang, Cluster()), limits_of(rules)) if rules.limits else None


def executors_within(gang: Gang, rules: QueueRules) -> int | None:
    """Return how many executors fit a queue's limits beside the driver, or None if any number."""
    cluster = Cluster()
    driver, each = demand_of(gang.with_executors(0), cluster), executor_demand(gang, cluster)
    limits = limits_of(rules).items()
    counts = (
        (limit - driver.get(name, 0)) // each[name] for name, limit in limits if each.get(name)
    )
    return min(counts, default=None)


class Usage:
    """What each queue's live jobs request. A job counts with all its pods, bound or not."""

    def __init__(self, cluster: Cluster) -> None:
        self.used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.endless: defaultdict[str, Counter[str]] = defaultdict(Counter)  # Their part of `used`.
        self._defaults = Cluster(policies=cluster.policies.copy())

    def is_valid_for(self, cluster: Cluster) -> bool:
        """Whether the cluster still has the LimitRanges that the usage was counted with."""
        return cluster.policies.limit_ranges == self._defaults.policies.limit_ranges

    def count(self, job: Live, sign: int) -> None:
        for totals in (self.used, self.endless) if job.endless else (self.used,):
            own = totals[job.queue]
            for name, amount in demand_of(job.gang, self._defaults).items():
                own[name] += sign * amount


class Shares:
    """The usage during one cycle, which adds the jobs that the cycle launches."""

    def __init__(
        self,
        clusters: Mapping[str, Cluster],
        usages: Sequence[Usage],
        queues: Mapping[str, QueueRules],
    ) -> None:
        self.limits = {name: limits_of(rules) for name, rules in queues.items() if rules.limits}
        self.clusters = clusters
        self._weights = {name: rules.weight for name, rules in queues.items()}
        self._used = _summed(usage.used for usage in usages)
        self._endless = _summed(usage.endless for usage in usages)
        self._shares: dict[str, float] = {}

    def in_order(self, waiting: Sequence[Waiting]) -> Iterator[Waiting]:
        """Yield the first job of the queue with the least share, again and again.

        A `charge` between two jobs counts towards the choice of the next.
        """
        by_queue: defaultdict[str, list[Waiting]] = defaultdict(list)
        for job in sorted(waiting, key=lambda job: (job.priority, -job.number)):
            by_queue[job.queue].append(job)
        if len(by_queue) == 1:
            return reversed(*by_queue.values())
        return self._interleaved(by_queue, self._totals(waiting))

    def _interleaved(
        self, by_queue: dict[str, list[Waiting]], totals: Amounts
    ) -> Iterator[Waiting]:
        def sort_key(queue: str) -> tuple[float, int, int, str]:
            if queue not in self._shares:
                used = self._used[queue]
                dominant = max((used[name] / amount for name, amount in totals.items()), default=0)
                self._shares[queue] = dominant / self._weights.get(queue, 1)
            first = by_queue[queue][-1]
            return self._shares[queue], -first.priority, first.number, queue

        heap = sorted(map(sort_key, by_queue))
        while heap:
            queue = heapq.heappop(heap)[-1]
            yield by_queue[queue].pop()
            if by_queue[queue]:
                heapq.heappush(heap, sort_key(queue))

    def charge(self, queue: str, demand: Amounts) -> None:
        """Count a job that launches, or an executor that one gains, towards its queue."""
        used = self._used[queue] = self._used[queue].copy()  # Don't alter the ledger's.
        used.update(demand)
        self._shares.pop(queue, None)

    def excess(self, job: Waiting) -> str | None:
        """Return why the job alone would exceed its queue's limits, if it would."""
        return _excess(self.demand(job), self.limits[job.queue])

    def limits_reached(self, queue: str, demand: Amounts) -> str:
        """Give the figures of each limit that `demand` would exceed beside the queue's live jobs.

        The text is empty if there is none.
        """
        used = self._used[queue]
        return "; ".join(
            f"{format_quantity(name, demand[name])} {name}, and the queue uses "
            f"{format_quantity(name, used[name])} of its limit of "
            f"{format_quantity(name, self.limits[queue][name])}"
            for name in self._exceeded(queue, demand, used)
        )

    def resources_to_keep_for(self, job: Waiting) -> list[str]:
        """Return the resources that a job waits for, if it would get them once live jobs end."""
        queue, demand = job.queue, self.demand(job)
        is_hopeless = self._exceeded(queue, demand, self._endless[queue])
        return [] if is_hopeless else self._exceeded(queue, demand, self._used[queue])

    def _exceeded(self, queue: str, demand: Amounts, used: Counter[str]) -> list[str]:
        limits = self.limits.get(queue, {}).items()
        return [
            name for name, most in limits if demand.get(name) and used[name] + demand[name] > most
        ]

    def demand(self, job: Waiting) -> Amounts:
        return demand_of(job.gang, self.clusters[job.cluster])

    def _totals(self, waiting: Sequence[Waiting]) -> dict[str, int]:
        """Return, by resource, the total that shares are fractions of.

        It is what the nodes can allocate or, if no node has the resource, all that jobs ask for.
        """
        asked = sum(self._used.values(), Counter[str]())
        for job in {job.shape: job for job in waiting}.values():
            asked.update(self.demand(job))
        tables = [cluster.state.nodes for cluster in self.clusters.values()]
        return {
            name: from_scheduler_units(name, sum(it.allocatable(name).sum() for it in tables))
            or amount
            for name, amount in asked.items()
            if amount and not name.startswith("limits.") and not name.endswith("pods")
        }


def _summed(by_cluster: Iterable[Mapping[str, Counter[str]]]) -> defaultdict[str, Counter[str]]:
    totals = defaultdict[str, Counter[str]](Counter)
    for by_queue in by_cluster:
        for queue, used in by_queue.items():
            totals[queue] = totals[queue] + used if queue in totals else used
    return totals


def demand_of(gang: Gang, cluster: Cluster) -> Amounts:
    """Return what a gang counts for against a queue's limits, with the cluster's LimitRanges."""
    driver, executor = gang.pods(cluster)
    return _charged((driver.footprint, 1), (executor.footprint, gang.executors))


def executor_demand(gang: Gang, cluster: Cluster) -> Amounts:
    """Return what each of a gang's executors adds to `demand_of`."""
    return _charged((gang.pods(cluster).executor.footprint, 1))


@lru_cache(maxsize=1024)
def _charged(*pods: tuple[Footprint, int]) -> Amounts:
    demand: Counter[str] = Counter()
    for pod, count in pods:
        demand.update({name.removeprefix(_REQUESTS): n * count for name, n in charges(pod).items()})
    return demand


def limits_of(rules: QueueRules) -> Amounts:
    """Return a queue's limits under the names that `demand_of` uses."""
    return {name.removeprefix(_REQUESTS): n for name, n in parse_amounts(rules.limits).items()}


def _excess(demand: Amounts, limits: Amounts) -> str | None:
    for name, limit in limits.items():
        if demand.get(name, 0) > limit:
            wanted, allowed = (format_quantity(name, it) for it in (demand[name], limit))
            return (
                f"The driver and all executors ask for {wanted} {name}, "
                f"and the queue's limit is {allowed}."
            )
    return None
