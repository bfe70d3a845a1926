"""The simulator's speed, as ratios to baselines that are measured in the same run.

python -m benchmarks.simulator [--short]
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp
import orjson

from orchestrator.check import check_job, load_cluster
from orchestrator.spec import Config, Job
from simulator import Cluster
from tests.simulator.objects import ZONE, away_from, node, pod, spread, taint
from tests.support.control_plane import control_plane

Json = dict[str, Any]

SHAPES, SHAPES_WITH_RULES, ROUNDS = 30, 10, 5


def make_nodes(count: int) -> list[Json]:
    return [
        node(
            f"node-{index}",
            *((16, "64Gi"), (32, "128Gi"), (48, "192Gi"))[index % 7 % 3],
            labels={ZONE: f"zone-{index % 3}", "pool": f"pool-{index % 5}"},
            taints=[taint("dedicated", "ml")] if index % 10 == 0 else [],
        )
        for index in range(count)
    ]


def make_pod(index: int, **spec: Any) -> Json:
    shape = index % SHAPES
    app = {"app": f"app-{shape}"}
    if shape < SHAPES_WITH_RULES:
        spec |= (
            {"affinity": away_from(app)}
            if shape % 2
            else {"topologySpreadConstraints": spread(app)}
        )
    elif shape % 4 == 0:
        spec["nodeSelector"] = {"pool": f"pool-{shape % 5}"}
    cpu, memory = f"{100 + 50 * shape}m", f"{256 * (1 + shape % 8)}Mi"
    return pod(f"pod-{index}", cpu, memory, labels=app | {"index": str(index)}, **spec)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


async def real_rate(nodes: list[Json], pods: list[Json]) -> float:
    """Pods a second, from kube-scheduler's first binding to its last, with all of them waiting."""
    async with control_plane() as plane:
        for batch in (nodes, pods):
            await asyncio.gather(*map(plane.create, batch))
        query = {"watch": "true", "fieldSelector": "spec.nodeName!=", "resourceVersion": "0"}
        patience = aiohttp.ClientTimeout(sock_read=90)
        async with plane.session.get("/api/v1/pods", params=query, timeout=patience) as watch:
            await plane.start_scheduler()
            bound_at = []
            async for line in watch.content:
                if line.startswith(b'{"type":"ADDED"'):
                    bound_at.append(time.perf_counter())
                if len(bound_at) == len(pods):
                    return (len(pods) - 1) / (bound_at[-1] - bound_at[0])
    raise RuntimeError("the watch ended before every pod was bound")


def simulated_rate(nodes: list[Json], pods: list[Json]) -> float:
    cluster = Cluster.from_objects(nodes)
    start = time.perf_counter()
    chosen = [cluster.schedule(each) for each in pods]
    elapsed = time.perf_counter() - start
    if None in chosen or any((cluster.state.free(it) < 0).any() for it in ("cpu", "memory")):
        raise RuntimeError("a pod has no node, or a node is overcommitted")
    return len(pods) / elapsed


def compare_scheduling(node_count: int, pod_count: int) -> None:
    nodes, pods = make_nodes(node_count), [make_pod(index) for index in range(pod_count)]
    real = asyncio.run(real_rate(nodes, pods))
    simulated = median(simulated_rate(nodes, pods) for _ in range(ROUNDS))
    print(
        f"{pod_count:,} pods on {node_count:,} nodes: Cluster.schedule {simulated:,.0f}/s, "
        f"kube-scheduler {real:,.0f}/s: {simulated / real:.1f} times its rate"
    )


def write_snapshot(path: Path, node_count: int, pod_count: int) -> None:
    """The pods are as lean as can be, which makes the baseline as fast as it can be."""
    dice = random.Random(0)
    pods = [make_pod(n, nodeName=f"node-{dice.randrange(node_count)}") for n in range(pod_count)]
    path.write_bytes(orjson.dumps({"kind": "List", "items": make_nodes(node_count) + pods}))


def compare_loading(node_count: int, pod_count: int, executors: int) -> None:
    size = {"instances": executors, "cores": 4, "memory": "8g"}
    job = Job.model_validate({"main": "local:///job.py", "image": "spark", "executor": size})

    def load_and_check() -> None:
        if (report := check_job(Config(), job, load_cluster(path))).verdict != "fits":
            raise RuntimeError(f"the job should fit:\n{report}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cluster.json"
        write_snapshot(path, node_count, pod_count)
        rounds = [
            (seconds(lambda: orjson.loads(path.read_bytes())), seconds(load_and_check))
            for _ in range(ROUNDS)
        ]
    parse, check = map(median, zip(*rounds, strict=True))
    print(
        f"{node_count:,} nodes, {pod_count:,} pods and {executors} executors: load and check "
        f"{check:.2f} s, orjson alone {parse:.2f} s: {check / parse:.1f} times its time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a tenth of the size")
    share = 10 if parser.parse_args().short else 1
    compare_scheduling(1000 // share, 3000 // share)
    compare_loading(5000 // share, 50_000 // share, 500 // share)


if __name__ == "__main__":
    main()
