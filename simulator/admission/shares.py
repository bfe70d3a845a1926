"""What each queue uses: its limits, and whose turn it is."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from simulator.admission.jobs import Live, QueueRules, Waiting
from simulator.apiserver.quotas import charges
from simulator.cluster import Cluster
from simulator.gang.placement import Gang
from simulator.model.resources import Amounts, from_scheduler_units, parse_amounts
from simulator.quantity import format_quantity

_REQUESTS = "requests."


def exceeds_limits(gang: Gang, rules: QueueRules) -> str | None:
    """Why the job would pass its queue's limits even with the queue to itself, if it would."""
    return _excess(_demand(gang, Cluster()), _limits(rules)) if rules.limits else None


class Shares:
    """A job counts with its driver and all the executors that it wants, bound or not."""

    def __init__(
        self, cluster: Cluster, live: Sequence[Live], queues: Mapping[str, QueueRules]
    ) -> None:
        self._cluster = cluster
        self._weights = {name: rules.weight for name, rules in queues.items()}
        self._limits = {name: _limits(rules) for name, rules in queues.items()}
        self._demands: dict[Hashable, Amounts] = {}
        self._used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._kept: defaultdict[str, Counter[str]] = defaultdict(Counter)  # By endless jobs.
        samples = {job.shape: job for job in live}
        kinds = Counter((job.queue, job.shape, job.endless) for job in live)
        for (queue, shape, endless), count in kinds.items():
            amounts = {name: count * n for name, n in self._demand(samples[shape]).items()}
            self._used[queue].update(amounts)
            if endless:
                self._kept[queue].update(amounts)

    def in_turn(self, waiting: Sequence[Waiting]) -> Iterator[Waiting]:
        """Always the first job of the queue with the least share, counting each `charge`."""
        lines: defaultdict[str, list[Waiting]] = defaultdict(list)
        for job in sorted(waiting, key=lambda job: (job.priority, -job.number)):
            lines[job.queue].append(job)
        if len(lines) == 1:
            yield from reversed(*lines.values())
            return
        whole = self._whole(waiting)

        def turn(queue: str) -> tuple[float, int, int, str]:
            used, first = self._used[queue], lines[queue][-1]
            dominant = max((used[name] / amount for name, amount in whole.items()), default=0)
            return dominant / self._weights.get(queue, 1), -first.priority, first.number, queue

        turns = sorted(map(turn, lines))
        while turns:
            queue = heapq.heappop(turns)[-1]
            yield lines[queue].pop()
            if lines[queue]:
                heapq.heappush(turns, turn(queue))

    def charge(self, job: Waiting) -> None:
        self._used[job.queue].update(self._demand(job))

    def excess(self, job: Waiting) -> str | None:
        limits = self._limits.get(job.queue)
        return _excess(self._demand(job), limits) if limits else None

    def limit_reached(self, job: Waiting, *, for_good: bool = False) -> str | None:
        """A resource whose limit the job would pass now, or beside endless jobs alone."""
        used = (self._kept if for_good else self._used)[job.queue]
        for name, limit in self._limits.get(job.queue, {}).items():
            if (wanted := self._demand(job).get(name, 0)) and used[name] + wanted > limit:
                return name
        return None

    def _demand(self, job: Waiting | Live) -> Amounts:
        if job.shape not in self._demands:
            self._demands[job.shape] = _demand(job.gang, self._cluster)
        return self._demands[job.shape]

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
    demand: Counter[str] = Counter()
    for pod, count in zip(gang.pods(cluster), (1, gang.executors), strict=True):
        demand.update(
            {name.removeprefix(_REQUESTS): n * count for name, n in charges(pod.footprint).items()}
        )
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
