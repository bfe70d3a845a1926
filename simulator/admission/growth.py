"""Decides how many more executors the live jobs with dynamic allocation may have."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from simulator.admission.jobs import QueueRules, Waiting
from simulator.admission.member import Member, shares_of
from simulator.admission.policy import OVERDUE_AFTER
from simulator.admission.shares import executor_demand

_BEHIND = "What is left of the queue's limit is kept for a job that has waited for it."


class Growing(NamedTuple):
    """A live job whose driver asks for more executors than the ledger counts."""

    id: str
    queue: str
    priority: int
    wanted: int


class Growth(NamedTuple):
    """How many executors a job may have in all."""

    executors: int
    detail: str = ""
    """Why that is fewer than it wants, as a sentence for the user."""


def grow(
    members: Sequence[Member],
    growing: Sequence[Growing],
    *,
    held: Sequence[Waiting] = (),
    queues: Mapping[str, QueueRules],
    now: float,
) -> dict[str, Growth]:
    """Give out what is left of each queue's limits, one executor at a time, by job id.

    A higher priority goes first, and then the job with the fewest executors. `held` are the waiting
    jobs that a limit held back in this cycle. Once one is overdue, nothing in its queue grows into
    what it waits for. If one has room by now, its queue gets no answer until its next turn.

    The ledgers are only brought up to date, so resize the jobs in them afterwards.
    """
    shares = shares_of(members, queues)
    overdue = (job for job in held if now - job.since >= OVERDUE_AFTER)
    kept = {(job.queue, name) for job in overdue for name in shares.resources_to_keep_for(job)}
    freed = {job.queue for job in held if not shares.limits_reached(job.queue, shares.demand(job))}
    jobs = [
        (job, it, executor_demand(job.gang, shares.clusters[member.name]))
        for it in growing
        for member in members
        if it.queue not in freed and (job := member.ledger.get(it.id))
    ]
    heap = sorted((-it.priority, job.gang.executors, n) for n, (job, it, _) in enumerate(jobs))
    growths = {}
    while heap:
        rank, executors, index = heapq.heappop(heap)
        job, asked, demand = jobs[index]
        if executors >= asked.wanted:
            growths[job.id] = Growth(executors)
        elif figures := shares.limits_reached(job.queue, demand):
            growths[job.id] = Growth(executors, f"One more asks for {figures}.")
        elif any(amount and (job.queue, name) in kept for name, amount in demand.items()):
            growths[job.id] = Growth(executors, _BEHIND)
        else:
            shares.charge(job.queue, demand)
            heapq.heappush(heap, (rank, executors + 1, index))
    return growths
