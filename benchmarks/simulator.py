"""The simulator's speed: binding pods, and checking a job on a snapshot."""

from __future__ import annotations

import asyncio
import gc
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import aiohttp
import orjson

from benchmarks import fleet
from benchmarks.load import PATIENCE_SECONDS, Json
from benchmarks.results import Row, WrongResult
from orchestrator.check import check_job, load_cluster
from orchestrator.spec import Config, Job
from simulator import Cluster
from tests.support.control_plane import ControlPlane, control_plane

_ROUNDS = 5


async def scheduling(short: bool) -> list[Row]:
    nodes = fleet.nodes(100 if short else 1000)
    pods = [fleet.lean_pod(index) for index in range(3 * len(nodes))]
    theirs = await _real_rate(nodes, pods)
    ours = median(_simulated_rate(nodes, pods) for _ in range(_ROUNDS))
    work = f"`Cluster.schedule`: {len(pods):,} pods on {len(nodes):,} nodes"
    return [Row(work, "pods/s", ours, "kube-scheduler", theirs, at_least=100)]


async def snapshot(short: bool) -> list[Row]:
    nodes, dice = fleet.nodes(500 if short else 5000), random.Random(0)
    names = (f"node-{dice.randrange(len(nodes))}" for _ in range(10 * len(nodes)))
    lean = [fleet.lean_pod(index, nodeName=name) for index, name in enumerate(names)]
    whole = [fleet.as_kubectl_prints(pod, index) for index, pod in enumerate(lean)]
    size, executors = f"{len(nodes):,} nodes and {len(lean):,}", len(nodes) // 10
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        paths = {kind: Path(folder) / f"{kind}.json" for kind in ("lean", "whole")}
        paths["lean"].write_bytes(orjson.dumps({"kind": "List", "items": nodes + lean}))
        paths["whole"].write_bytes(orjson.dumps({"kind": "List", "items": nodes + whole}))
        del nodes, lean, whole  # The collector would walk them in both figures.
        for kind, path in paths.items():
            for collector in ("on", "off"):
                ours, theirs = _load_and_parse(path, executors, collector, 1 if short else _ROUNDS)
                work = f"Loading {size} {kind} pods, and checking {executors} executors"
                rows.append(
                    Row(f"{work}, GC {collector}", "CPU s", ours, "orjson", theirs, at_most=5)
                )
    return rows


async def _real_rate(nodes: list[Json], pods: list[Json]) -> float:
    """From kube-scheduler's first binding to its last, with all of the pods waiting."""
    async with control_plane() as plane:
        for batch in (nodes, pods):
            await asyncio.gather(*map(plane.create, batch))
        bound_at: dict[str, float] = {}
        async with asyncio.timeout(PATIENCE_SECONDS):
            await plane.start_scheduler()
            while len(bound_at) < len(pods):  # The API server ends a watch that falls behind.
                await _watch_bindings(plane, bound_at, len(pods))
    return (len(pods) - 1) / (max(bound_at.values()) - min(bound_at.values()))


async def _watch_bindings(plane: ControlPlane, bound_at: dict[str, float], count: int) -> None:
    query = {"watch": "true", "fieldSelector": "spec.nodeName!=", "resourceVersion": "0"}
    patience = aiohttp.ClientTimeout(sock_read=90)
    async with plane.session.get("/api/v1/pods", params=query, timeout=patience) as watch:
        async for line in watch.content:
            if line.startswith(b'{"type":"ADDED"'):
                name = orjson.loads(line)["object"]["metadata"]["name"]
                bound_at.setdefault(name, time.perf_counter())
            if len(bound_at) == count:
                return


def _simulated_rate(nodes: list[Json], pods: list[Json]) -> float:
    """By the clock, as kube-scheduler's is."""
    cluster = Cluster.from_objects(nodes)
    start = time.perf_counter()
    chosen = [cluster.schedule(pod) for pod in pods]
    elapsed = time.perf_counter() - start
    if None in chosen:
        raise WrongResult(f"{chosen.count(None)} pods have no node.")
    fleet.require_no_overcommit(cluster)
    return len(pods) / elapsed


def _load_and_parse(path: Path, executors: int, collector: str, rounds: int) -> tuple[float, float]:
    size = {"instances": executors, "cores": 4, "memory": "8g"}
    job = Job.model_validate({"main": "local:///job.py", "image": "spark", "executor": size})

    def load_and_check() -> None:
        report = check_job(Config(), job, load_cluster(path))
        if (report.verdict, report.executors_placed) != ("fits", executors):
            raise WrongResult(f"The job should fit.\n{report}")

    def seconds(work: Callable[[], object]) -> float:
        gc.collect()
        if collector == "off":
            gc.disable()
        try:
            start = time.process_time()
            work()
            return time.process_time() - start
        finally:
            gc.enable()

    pairs = [
        (seconds(load_and_check), seconds(lambda: orjson.loads(path.read_bytes())))
        for _ in range(rounds)
    ]
    ours, theirs = map(median, zip(*pairs, strict=True))
    return ours, theirs
