"""What admission costs under `placement: enforce`, with jobs that all differ."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple

from benchmarks.admission_scenario import (
    Scenario,
    Step,
    compare,
    for_the_full_pool,
    without_old_garbage,
)
from benchmarks.load import Json
from benchmarks.results import Row

_JOBS_ON_A_NODE = 4  # They take six of its 32 cores each, on average.
_STARTING_IN = 10  # One live job in this many has executors that are not bound yet.
_HELD = 20
_TURNOVER = 2  # Jobs that end, and as many that start their executors and that launch.
_BATCH = 20


async def admission_at_size(short: bool) -> list[Row]:
    live, few, burst, cycles = (100, 32, 200, 5) if short else (500, 128, 2000, 100)
    many, usual = await compare([_steady(live * 10), _steady(live)], cycles)
    reserved, bound = await compare([_idle(few, bound=False), _idle(few, bound=True)], cycles)
    early, late, *_ = await _burst(burst)
    return [
        Row(
            f"A cycle of admission with {live * 10:,} live unlike jobs, while other pods churn",
            "CPU ms",
            many,
            f"The same with {live:,}",
            usual,
            at_most=1.5,
        ),
        Row(
            f"A cycle that holds {few} jobs beside {few} live, half with rules, all pods reserved",
            "CPU ms",
            reserved,
            "The same with all pods bound",
            bound,
        ),
        Row(
            f"Admitting one of the last tenth of a burst of {burst:,} whose pods stay pending",
            "CPU ms",
            late,
            "One of the first tenth",
            early,
            at_most=1.5,
        ),
    ]


async def admission_across_clusters(short: bool) -> list[Row]:
    # Each of the ten needs over 50 nodes: some jobs want a node for each of 50 executors.
    nodes, live, burst, cycles = (600, 100, 200, 5) if short else (1000, 2000, 2000, 100)
    ten, one = await compare([_steady(live, nodes, count) for count in (10, 1)], cycles)
    held_on_ten, held_on_one = await compare(
        [_idle(live // 16, nodes, count, bound=True) for count in (10, 1)], cycles
    )
    bursts = [await _burst(burst, nodes, count) for count in (10, 1)]
    split, whole = f"ten clusters of {nodes // 10} nodes", f"One cluster of {nodes:,}"
    return [
        Row(
            f"A cycle of admission on {split}, with {live:,} live unlike jobs",
            "CPU ms",
            ten,
            whole,
            one,
            at_most=2,
        ),
        Row(
            f"Admitting one of a burst of {burst:,} to {split}",
            "CPU ms",
            bursts[0].mean,
            whole,
            bursts[1].mean,
            at_most=2,
        ),
        Row(
            f"A cycle that holds {live // 16} unlike jobs on {split}, which all change",
            "CPU ms",
            held_on_ten,
            whole,
            held_on_one,
        ),
        Row(
            "Planning a job for ten clusters whose defaults all differ",
            "CPU ms",
            bursts[0].planning,
            "For one",
            bursts[1].planning,
        ),
    ]


@contextlib.asynccontextmanager
async def _steady(
    live: int, nodes: int = 0, clusters: int = 0
) -> AsyncIterator[tuple[Scenario, Step]]:
    """Jobs end, start and launch in each cycle, by default on nodes that follow their number."""
    with contextlib.closing(
        Scenario(nodes or live // _JOBS_ON_A_NODE, clusters=clusters)
    ) as scenario:
        starting = live // _STARTING_IN
        for first in range(0, live, _BATCH * 10):
            batch = scenario.submit(min(_BATCH * 10, live - first))
            launched = await scenario.admit(batch)
            scenario.bind(launched, "driver")
            scenario.bind(launched[: max(live - starting - first, 0)], "executor")
        held = scenario.submit(_HELD, for_the_full_pool)

        async def step() -> None:
            scenario.churn()
            scenario.end(_TURNOVER)
            scenario.bind(scenario.starting()[:_TURNOVER], "executor")
            scenario.bind(await scenario.admit(scenario.submit(_TURNOVER), held), "driver")

        yield scenario, step


@contextlib.asynccontextmanager
async def _idle(
    live: int, nodes: int = 500, clusters: int = 0, *, bound: bool
) -> AsyncIterator[tuple[Scenario, Step]]:
    """Only other tenants' pods change. As many jobs are held as are live."""
    with contextlib.closing(Scenario(nodes, rules_in=2, clusters=clusters)) as scenario:
        launched = await scenario.admit(scenario.submit(live, _with_50_executors))
        if bound:
            scenario.bind(launched, "driver")
            scenario.bind(launched, "executor")
        held = scenario.submit(live, for_the_full_pool)

        async def step() -> None:
            scenario.churn()
            await scenario.admit([], held)

        yield scenario, step


class _Burst(NamedTuple):
    """Milliseconds a job."""

    early: float  # In its first tenth.
    late: float
    mean: float
    planning: float


async def _burst(size: int, nodes: int = 1000, clusters: int = 0) -> _Burst:
    with contextlib.closing(Scenario(nodes, clusters=clusters)) as scenario:
        await scenario.admit(scenario.submit(1))  # The first cycle reads every pod.
        scenario.seconds, scenario.planning_seconds, totals = 0, 0, [0.0]
        with without_old_garbage():
            for _ in range(size // _BATCH):
                scenario.leave_pending(await scenario.admit(scenario.submit(_BATCH)), "driver")
                totals.append(scenario.seconds * 1000)
    tenth = size // _BATCH // 10
    early, late = totals[tenth], totals[-1] - totals[-1 - tenth]
    planning = scenario.planning_seconds * 1000
    return _Burst(early * 10 / size, late * 10 / size, totals[-1] / size, planning / size)


def _with_50_executors(executor: Json) -> Json:
    return executor | {"instances": 50}
