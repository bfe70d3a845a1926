"""From `POST /v1/jobs` to objects on a real API server."""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import orjson

from benchmarks import fleet, load
from benchmarks.cluster import AT_ONCE, Namespace, api_server
from benchmarks.jobs import unlike
from benchmarks.results import Row, WrongResult
from orchestrator.backends.local.installation import find_installation
from orchestrator.backends.operator.application import render
from orchestrator.plan import Attempt, make_plan
from orchestrator.spec import read_jobs
from tests.support import crds
from tests.support.control_plane import ControlPlane
from tests.support.operator import SIBLING_CRDS, running_operator
from tests.support.postgres import new_database, own_postgres
from tests.support.servers import config_of

_OBJECTS = {"operator": ("sparkapplications",), "direct": ("pods", "services", "configmaps")}
_JOBS_A_NODE = 2
_BARE_CLIENT = "A bare client that creates them"
_SPARK_SUBMIT = "spark-submit, two at once"


@dataclass(frozen=True)
class Pace:
    rate: float
    server_ms: float

    def row(self, work: str, baseline: str, theirs: float, at_least: float | None = None) -> Row:
        details = {"server ms a job": self.server_ms}
        return Row(work, "jobs/s", self.rate, baseline, theirs, at_least, details=details)


async def operator(short: bool) -> list[Row]:
    count, rounds = (200, 1) if short else (2000, 3)
    pairs = []
    for _ in range(rounds):
        async with _cluster(count) as plane:
            await _bare_rate(plane, count // 10)  # Whoever came first would warm the API server up.
            pairs.append((await _bare_rate(plane, count), await _launch(plane, "operator", count)))
    bare, usual = median(theirs for theirs, _ in pairs), _median([ours for _, ours in pairs])
    rows = [usual.row(f"{_work(count)} to SparkApplications", _BARE_CLIENT, bare, 0.35)]
    shared = await _on_postgres("operator", count)
    return [*rows, shared.row("The same, on PostgreSQL", _BARE_CLIENT, bare)]


async def direct(short: bool) -> list[Row]:
    count, rounds, submits = (200, 1, 2) if short else (2000, 3, 4)
    pairs = []
    for _ in range(rounds):
        async with _cluster(count) as plane:
            theirs = await _spark_submit_rate(plane, submits)
            pairs.append((theirs, await _launch(plane, "direct", count)))
    submitted, usual = median(theirs for theirs, _ in pairs), _median([ours for _, ours in pairs])
    rows = [usual.row(f"{_work(count)} to driver pods, on `direct`", _SPARK_SUBMIT, submitted, 700)]
    shared = await _on_postgres("direct", count)
    rows.append(shared.row("The same, on PostgreSQL", _SPARK_SUBMIT, submitted))
    if binary := os.environ.get("SPARK_OPERATOR"):
        async with api_server() as plane:
            real = await _real_operator_rate(plane, binary, submits * 4)
        rows.append(usual.row("The same, beside the operator", "The Kubeflow operator", real))
    return rows


def _work(count: int) -> str:
    return f"{count:,} unlike jobs on {count // _JOBS_A_NODE:,} nodes, from POST"


def _median(paces: list[Pace]) -> Pace:
    return sorted(paces, key=lambda pace: pace.rate)[len(paces) // 2]


@contextlib.asynccontextmanager
async def _cluster(jobs: int) -> AsyncIterator[ControlPlane]:
    """Each round has a cluster of its own, as a server would watch the pods of earlier ones."""
    async with api_server() as plane:
        await load.in_parallel(plane.create, fleet.nodes(jobs // _JOBS_A_NODE), AT_ONCE)
        yield plane


async def _on_postgres(backend: str, count: int) -> Pace:
    async with _cluster(count) as plane:
        with own_postgres() as postgres:
            return await _launch(plane, backend, count, database=await new_database(postgres.url))


async def _launch(plane: ControlPlane, backend: str, count: int, **settings: str) -> Pace:
    namespace, bodies = await Namespace.create(plane), list(map(unlike, range(count)))
    async with namespace.berth(backend, placement="enforce", **settings) as server:
        used, began = server.cpu_seconds, time.perf_counter()
        acknowledged = await server.submit(bodies)
        for plural in _OBJECTS[backend]:
            await namespace.holds(count, plural)
        pace = Pace(
            count / (time.perf_counter() - began), (server.cpu_seconds - used) * 1000 / count
        )
        load.require_same(acknowledged, await server.ids("starting"), "starting")
    for plural in _OBJECTS[backend]:
        found = await namespace.names_by_job(plural)
        load.require_same(acknowledged, (job_id for job_id, _ in found), f"in {plural}")
    return pace


def _applications(namespace: Namespace, count: int) -> list[bytes]:
    """Return what Berth would create, rendered before any clock starts."""
    config = config_of(namespace=namespace.name, defaults=load.PLATFORM)
    jobs = (read_jobs(unlike(index)).jobs[0] for index in range(count))
    plans = (make_plan(config, job, Attempt(f"j{n:012}")) for n, job in enumerate(jobs))
    return [orjson.dumps(render(plan)) for plan in plans]


async def _create(namespace: Namespace, applications: list[bytes]) -> None:
    session, path = namespace.plane.session, namespace.path("sparkapplications")
    await load.in_parallel(lambda body: load.post(session, path, body), applications, AT_ONCE)


async def _bare_rate(plane: ControlPlane, count: int) -> float:
    applications = _applications(namespace := await Namespace.create(plane), count)
    began = time.perf_counter()
    await _create(namespace, applications)
    return count / (time.perf_counter() - began)


async def _spark_submit_rate(plane: ControlPlane, count: int) -> float:
    namespace, spark = await Namespace.create(plane), find_installation(os.environ)
    env = {**os.environ, "KUBECONFIG": str(plane.kubeconfig), "SPARK_LOCAL_IP": "127.0.0.1"}
    env |= {"JAVA_HOME": str(spark.java_home), "SPARK_HOME": str(spark.spark_home)}
    conf = {
        "namespace": namespace.name,
        "container.image": load.PLATFORM["image"],
        "submission.waitAppCompletion": "false",
    }

    async def submit(index: int) -> None:
        process = await asyncio.create_subprocess_exec(
            spark.spark_home / "bin" / "spark-submit",
            *(
                "--master",
                f"k8s://{plane.url}",
                "--deploy-mode",
                "cluster",
                "--name",
                f"etl-{index}",
            ),
            *(f"--conf=spark.kubernetes.{key}={value}" for key, value in conf.items()),
            "local:///opt/app/etl.py",
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        if process.returncode:
            raise WrongResult(f"spark-submit failed:\n{output.decode()[-2000:]}")

    began = time.perf_counter()
    await load.in_parallel(submit, range(count), 2)
    await namespace.holds(count, "pods")
    return count / (time.perf_counter() - began)


async def _real_operator_rate(plane: ControlPlane, binary: str, count: int) -> float:
    namespace = await Namespace.create(plane)
    first, *others = _applications(namespace, count + 1)
    for crd in SIBLING_CRDS:
        await crds.install(plane, crd)
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        async with running_operator(binary, plane.kubeconfig, namespace.name, Path(folder)):
            await _create(namespace, [first])  # Its own start-up isn't counted.
            await namespace.holds(1, "pods")
            began = time.perf_counter()
            await _create(namespace, others)
            await namespace.holds(count + 1, "pods")
            return count / (time.perf_counter() - began)
