"""How long `berth simulate` takes, beside the first release's."""

from __future__ import annotations

import asyncio
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import orjson

from benchmarks import fleet, jobs
from benchmarks.load import PLATFORM, Json
from benchmarks.release import COMMIT, extract_release
from benchmarks.results import Row, WrongResult
from orchestrator.spec import Config
from orchestrator.workloads import read_workload, run_workload, to_html
from simulator import Cluster
from simulator.replay import Phase, Result
from tests.support.shared import ROOT

_NODES = 1000
_SHAPES = 10
# With room for all, the workload alone settles these, so the release must give the same.
_SETTLED = ("jobs", "finished", "makespanSeconds", "waitSeconds", "utilisation")


async def replay(short: bool) -> list[Row]:
    return await asyncio.to_thread(_replays, 200 if short else 10_000, 1 if short else 3)


def _replays(count: int, rounds: int) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        commands, on = _Commands(Path(folder)), f"on {_NODES:,} nodes"
        shapes, unlike = _of_ten_shapes(count, every=20), _unlike(count)
        return [
            commands.compare(f"Replaying {count:,} jobs of ten shapes {on}", shapes, rounds),
            commands.compare(f"Replaying {count:,} unlike jobs {on}", unlike, rounds=1),
            _with_a_backlog(count),
        ]


class _Commands:
    """Runs the whole command, with its page, from this checkout and from the release's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._checkouts = [ROOT, *filter(None, [extract_release(folder / "release")])]
        self._write("cluster.json", {"kind": "List", "items": fleet.nodes(_NODES)})
        self._write("config.json", {"defaults": PLATFORM})
        self._write("workload.json", {"jobs": _unlike(1)})
        for checkout in self._checkouts:  # Compiles its modules, as installing it would.
            self._run(checkout)

    def compare(self, work: str, entries: list[Json], rounds: int) -> Row:
        self._write("workload.json", {"jobs": entries})
        runs = [[self._run(it) for it in self._checkouts] for _ in range(rounds)]
        first, *others = (figures for each in runs for _, figures in each)
        if first["finished"] != sum(it.get("count", 1) for it in entries):
            raise WrongResult(f"Not every job finished: {first}")
        if other := next((it for it in others if it != first), None):
            raise WrongResult(f"Two replays of one workload differ: {first} and {other}")
        ours, *theirs = (
            first["jobs"] / median(seconds for seconds, _ in side)
            for side in zip(*runs, strict=True)
        )
        if not theirs:
            return Row(work, "jobs a CPU s", ours, f"None: this checkout lacks commit {COMMIT}")
        return Row(work, "jobs a CPU s", ours, "The first release", theirs[0], at_least=3)

    def _run(self, checkout: Path) -> tuple[float, Json]:
        """Return the command's CPU seconds, and the figures that it prints."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("BERTH_", "PYTHON"))}
        env |= {"PYTHONPATH": str(checkout), "PYTHONPYCACHEPREFIX": str(self._folder / "compiled")}
        command = [sys.executable, "-m", "orchestrator", "simulate", "workload.json"]
        command += ["--cluster=cluster.json", "--config=config.json"]
        command += ["--output=json", "--html=page.html"]
        before = _children_seconds()
        done = subprocess.run(command, cwd=self._folder, env=env, capture_output=True, check=False)
        seconds = _children_seconds() - before
        if done.returncode:
            raise WrongResult(f"The replay from {checkout} failed:\n{done.stderr.decode()[-2000:]}")
        printed = orjson.loads(done.stdout)
        return seconds, {name: printed[name] for name in _SETTLED}

    def _write(self, name: str, content: Json) -> None:
        (self._folder / name).write_bytes(orjson.dumps(content))


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _with_a_backlog(count: int) -> Row:
    config, cluster = Config(), Cluster.from_objects(fleet.nodes(100))
    data, start = orjson.dumps({"jobs": _of_ten_shapes(count, every=5)}), time.process_time()
    result = run_workload(read_workload(data, "workload", config, cluster), config, cluster, "gang")
    to_html(result, "workload", "gang")
    seconds = time.process_time() - start
    _require_sound(result, count)
    work = f"Replaying {count:,} jobs on 100 nodes with a backlog, and its page"
    return Row(work, "CPU s", seconds, details={"makespan_seconds": result.makespan})


def _of_ten_shapes(count: int, every: int) -> list[Json]:
    return [
        {
            "at": f"{shape}s",
            "count": count // _SHAPES,
            "every": f"{every}s",
            "duration": _duration(shape),
            "job": {"main": "local:///job.py", "image": "spark", "executor": _executors(shape)},
        }
        for shape in range(_SHAPES)
    ]


def _unlike(count: int) -> list[Json]:
    """As many a minute as those of ten shapes, and as long."""
    return [
        {"at": f"{2 * n}s", "duration": _duration(n % _SHAPES), "job": orjson.loads(jobs.unlike(n))}
        for n in range(count)
    ]


def _duration(shape: int) -> str:
    return f"{120 + 67 * shape}s"


def _executors(shape: int) -> Json:
    return {"instances": 1 + shape, "cores": 1 + shape % 4, "memory": f"{2 + 2 * (shape % 5)}g"}


def _require_sound(result: Result, count: int) -> None:
    if (finished := len(result.ending(Phase.FINISHED))) != count:
        raise WrongResult(f"{finished} of {count} jobs finished.")
    for record in result.nodes:
        room = record.node.allocatable
        if any(it.cpu > room["cpu"] or it.memory > room["memory"] for it in record.levels):
            raise WrongResult(f"{record.node.name} was overcommitted.")
