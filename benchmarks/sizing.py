"""What measuring costs a real Spark job, and what `sizing: auto` does for it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from statistics import median

import psutil

from benchmarks.results import Row, WrongResult
from orchestrator import JobStatus, State, Usage
from orchestrator.kube import Kube
from tests.cluster.support import Lab, ServerOptions
from tests.support import hungry_jobs

_PLAIN = {"coreRequest": "100m", "memory": "1g"}  # With the JVM's own choice of collector.
_MEASURING_THREADS = "SparkUI", "executor-metric", "driver-metric", "driver-heartbea"
_HUNGRY = {
    "an executor's heap": hungry_jobs.EXECUTOR_HEAP,
    "Python's memory": hungry_jobs.PYTHON_MEMORY,
    "the driver's heap": hungry_jobs.COLLECTING,
}


async def measuring(short: bool) -> list[Row]:
    rounds, pairs = (1, 1) if short else (16, 6)
    seconds: dict[str, list[float]] = {"advise": [], "off": []}
    async with _runner(driver=_PLAIN, executor={**_PLAIN, "instances": 1}) as run:
        for pair in range(pairs):
            for mode in sorted(seconds, reverse=bool(pair % 2)):
                job = await run(hungry_jobs.MODEST, args=[rounds], sizing=mode)
                if (mode == "advise") != bool(_usage(job).executor.used):
                    raise WrongResult(f"Under `sizing: {mode}`, it has the usage {_usage(job)}.")
                seconds[mode].append(_usage(job).driver.pod_seconds)
    ours, theirs = (median(each) for each in seconds.values())
    ranges = {
        f"{end.__name__} s, {mode}": end(seconds[mode]) for mode in seconds for end in (min, max)
    }
    return [Row("A measured job", "s", ours, "`sizing: off`", theirs, at_most=1.02, details=ranges)]


async def measuring_cpu(short: bool) -> list[Row]:
    """Count the CPU of the threads that measure, which no drift between two runs can hide."""
    rows = []
    async with _runner(driver=_PLAIN, executor={**_PLAIN, "instances": 1}) as run:
        for rounds in [1] if short else [16, 160]:
            running = asyncio.ensure_future(run(hungry_jobs.MODEST, args=[rounds]))
            seconds: dict[tuple[int, bool], float] = {}
            while not running.done():
                seconds |= await asyncio.to_thread(_cpu_of_jvm_threads)
                await asyncio.wait([running], timeout=1)
            ours = sum(it for (_, is_ours), it in seconds.items() if is_ours)
            if not ours:
                raise WrongResult("No thread here measured the job: its pods must run here.")
            length, total = _usage(running.result()).driver.pod_seconds, sum(seconds.values())
            work, baseline = f"The JVMs of a measured job of {length:.0f} s", "Their other threads"
            rows.append(Row(work, "CPU s", total, baseline, total - ours, at_most=1.02))
    return rows


def _cpu_of_jvm_threads() -> dict[tuple[int, bool], float]:
    """Return the CPU time so far of each thread of a JVM, by its id and whether it measures."""
    found = {}
    for jvm in (it for it in psutil.process_iter(["name"]) if it.info["name"] == "java"):
        with contextlib.suppress(psutil.Error, OSError):  # It has just ended.
            for thread in jvm.threads():
                name = Path(f"/proc/{jvm.pid}/task/{thread.id}/comm").read_text()
                is_ours = name.startswith(_MEASURING_THREADS)
                found[thread.id, is_ours] = thread.user_time + thread.system_time
    return found


async def shrinking(short: bool) -> list[Row]:
    job = {"source": hungry_jobs.MODEST, "args": [1 if short else 8]}
    large = {**_PLAIN, "memory": "4g"}
    async with _runner(driver=large, executor={**large, "instances": 1}) as run:
        runs = [await run(**job, name="oversized", sizing="auto") for _ in range(5)]
        if any(len(each.attempts) > 1 for each in runs):
            raise WrongResult("A step down made an attempt fail.")
        first, last = _usage(runs[0]), _usage(runs[-1])
        # Both sizes again, in turn, since a machine's speed drifts over five runs.
        seconds: list[list[float]] = [[], []]
        for index in [0, 1] if short else [0, 1, 1, 0, 0, 1]:
            again = await run(**job, name="fixed", **_as_settings((first, last)[index]))
            seconds[index].append(_usage(again).driver.pod_seconds)
    before, after = map(median, seconds)
    work = "An oversized job's fifth run"
    return [
        Row(f"{work}: memory", "MiB", _memory(last), "As written", _memory(first), at_most=0.5),
        Row(f"{work}: time", "s", after, "As written", before, at_most=1.1),
    ]


async def healing(short: bool) -> list[Row]:
    rows = []
    async with _runner(sizing="auto") as run:
        for name, source in _HUNGRY.items():
            first, second = [len((await run(source, name=name)).attempts) for _ in range(2)]
            if first == 1 or second > 1:
                raise WrongResult(f"Short of {name}, it took {first} and then {second} attempts.")
            work = f"A job that is short of {name}: its second run"
            rows.append(Row(work, "attempts", second, "Its first", first))
    return rows


@contextlib.asynccontextmanager
async def _runner(**defaults: object) -> AsyncIterator[Callable[..., Awaitable[JobStatus]]]:
    """Yield a function that runs a job, which must succeed."""
    names = "KUBECONFIG", "SPARK_IMAGE", "SPARK_VERSION"
    if missing := [name for name in names if name not in os.environ]:
        sys.exit(f"Set {', '.join(missing)}, or run this under tests/cluster/one-node/run.")
    kubeconfig, image, version = (os.environ[name] for name in names)
    site = ServerOptions(kubeconfig, image, version, host_ip=None)
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        async with Kube.connect(site.kubeconfig) as kube, Lab.open(site, kube, Path(folder)) as lab:
            client = await lab.berth(defaults)

            async def run(source: str, **fields: object) -> JobStatus:
                job: JobStatus = await client.wait(await lab.submit(client, source, **fields))
                if job.state is not State.SUCCEEDED:
                    raise WrongResult(f"A job {job.state}: {job.reason}")
                return job

            yield run


def _usage(job: JobStatus) -> Usage:
    usage = job.attempts[-1].usage
    assert usage
    return usage


def _memory(usage: Usage) -> int:
    return usage.driver.requested.memory_mib + usage.executor.requested.memory_mib


def _as_settings(usage: Usage) -> dict[str, dict[str, int]]:
    sizes = {"driver": usage.driver.requested, "executor": usage.executor.requested}
    return {
        role: {"memory": size.heap_mib, "memoryOverhead": size.overhead_mib}
        for role, size in sizes.items()
    }
