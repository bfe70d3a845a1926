"""What each queue uses: its limits, and whose turn it is."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
    """Why the job would pass its queue's limits even with the queue to itself, if it would."""
    return _excess(_demand(gang, Cluster()), _limits(rules)) if rules.limits else None


class Usage:
    """What live jobs hold. Each counts with all the pods that it wants, bound or not."""

    def __init__(self, cluster: Cluster) -> None:
        self.used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.kept: defaultdict[str, Counter[str]] = defaultdict(Counter)  # By endless jobs.
        self._defaults = Cluster(policies=cluster.policies.copy())

    def holds_for(self, cluster: Cluster) -> bool:
        return cluster.policies.limit_ranges == self._defaults.policies.limit_ranges

    def count(self, job: Live, sign: int) -> None:
        for totals in (self.used, self.kept) if job.endless else (self.used,):
            own = totals[job.queue]
            for name, amount in _demand(job.gang, self._defaults).items():
                own[name] += sign * amount


class Shares:
    """One cycle's view of the usage, with the jobs that it launches."""

    def __init__(self, cluster: Cluster, usage: Usage, queues: Mapping[str, QueueRules]) -> None:
        self.limits = {name: _limits(rules) for name, rules in queues.items() if rules.limits}
        self._cluster = cluster
        self._weights = {name: rules.weight for name, rules in queues.items()}
        self._used = usage.used.copy()
        self._kept = usage.kept
        self._shares: dict[str, float] = {}

    def in_turn(self, waiting: Sequence[Waiting]) -> Iterator[Waiting]:
        """Always the first job of the queue with the least share, counting each `charge`."""
        lines: defaultdict[str, list[Waiting]] = defaultdict(list)
        for job in sorted(waiting, key=lambda job: (job.priority, -job.number)):
            lines[job.queue].append(job)
        if len(lines) == 1:
            return reversed(*lines.values())
        return self._interleaved(lines, self._whole(waiting))

    def _interleaved(self, lines: dict[str, list[Waiting]], whole: Amounts) -> Iterator[Waiting]:
        def turn(queue: str) -> tuple[float, int, int, str]:
            if queue not in self._shares:
                used = self._used[queue]
                dominant = max((used[name] / amount for name, amount in whole.items()), default=0)
                self._shares[queue] = dominant / self._weights.get(queue, 1)
            first = lines[queue][-1]
            return self._shares[queue], -first.priority, first.number, queue

        turns = sorted(map(turn, lines))
        while turns:
            queue = heapq.heappop(turns)[-1]
            yield lines[queue].pop()
            if lines[queue]:
                heapq.heappush(turns, turn(queue))

    def charge(self, job: Waiting) -> None:
        used = self._used[job.queue] = self._used[job.queue].copy()  # The usage keeps its own.
        used.update(self._demand(job))
        self._shares.pop(job.queue, None)

    def excess(self, job: Waiting) -> str | None:
        return _excess(self._demand(job), self.limits[job.queue])

    def limit_reached(self, job: Waiting, *, for_good: bool = False) -> str | None:
        """A resource whose limit the job would pass now, or beside endless jobs alone."""
        used = (self._kept if for_good else self._used)[job.queue]
        for name, limit in self.limits[job.queue].items():
            if (wanted := self._demand(job).get(name, 0)) and used[name] + wanted > limit:
                return name
        return None

    def _demand(self, job: Waiting) -> Amounts:
        return _demand(job.gang, self._cluster)

    def _whole(self, waiting: Sequence[Waiting]) -> dict[str, int]:
        """What shares are fractions of: the nodes' room or, where none shows, all that is asked."""
        asked = sum(self._used.values(), Counter[str]())
        for job in {job.shape: job for job in waiting}.values():
            asked.update(self._demand(job))
        nodes = self._cluster.state.nodes
        return {
            name: from_scheduler_units(name, nodes.allocatable(name).sum()) or amount
            for name, amount in asked.items()
            if amount and not name.startswith("limits.") and not name.endswith("pods")
        }


def _demand(gang: Gang, cluster: Cluster) -> Amounts:
    driver, executor = gang.pods(cluster)
    return _charged(driver.footprint, executor.footprint, gang.executors)


@lru_cache(maxsize=1024)
def _charged(driver: Footprint, executor: Footprint, executors: int) -> Amounts:
    demand: Counter[str] = Counter()
    for pod, count in ((driver, 1), (executor, executors)):
        demand.update({name.removeprefix(_REQUESTS): n * count for name, n in charges(pod).items()})
    return demand


def _limits(rules: QueueRules) -> Amounts:
    return {name.removeprefix(_REQUESTS): n for name, n in parse_amounts(rules.limits).items()}


def _excess(demand: Amounts, limits: Amounts) -> str | None:
    for name, limit in limits.items():
        if demand.get(name, 0) > limit:
            wanted, most = (format_quantity(name, it) for it in (demand[name], limit))
            return (
                f"The driver and all executors ask for {wanted} {name}, "
                f"and the queue's limit is {most}."
            )
    return None
