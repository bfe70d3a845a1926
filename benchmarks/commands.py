"""How long the command line takes."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.results import Row, WrongResult
from orchestrator.backends.local.installation import find_installation

_BERTH = Path(sys.executable).with_name("berth")
_SCRIPT = """\
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
print("sum:", spark.sparkContext.parallelize(range(1000)).sum())
"""


async def commands(short: bool) -> list[Row]:
    return await asyncio.to_thread(_compare, 1 if short else 7)


def _compare(rounds: int) -> list[Row]:
    spark = find_installation(os.environ)
    env = {key: value for key, value in os.environ.items() if not key.startswith("BERTH_")}
    env |= {"JAVA_HOME": str(spark.java_home), "SPARK_HOME": str(spark.spark_home)}
    env |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    # Berth leaves the UI off, and it takes time to start.
    submit = spark.spark_home / "bin/spark-submit", "--conf=spark.ui.enabled=false"

    def seconds(expected: str, *command: str | Path) -> float:
        began = time.perf_counter()
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        if done.returncode or expected not in done.stdout:
            raise WrongResult(f"{command[0]} did not print {expected!r}:\n{done.stderr[-2000:]}")
        return time.perf_counter() - began

    with tempfile.TemporaryDirectory(prefix="berth-") as folder:
        (script := Path(folder, "job.py")).write_text(_SCRIPT)
        times = [
            (seconds("sum: 499500", _BERTH, "run", script), seconds("sum: 499500", *submit, script))
            for _ in range(rounds)
        ]
    ours, theirs = map(median, zip(*times, strict=True))
    helping = median(seconds("serve", _BERTH, "--help") for _ in range(rounds * 3))
    return [
        Row("`berth run` of a small script", "s", ours, "spark-submit", theirs, at_most=1.15),
        Row("`berth --help`", "s", helping, at_most=0.2),
    ]
