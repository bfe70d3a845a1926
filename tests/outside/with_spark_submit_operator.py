"""Runs Airflow's SparkSubmitOperator three times, in the clients' own environment.

It kills the last task when a line comes on standard input, and saves how each one ended.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator


def operator(name, **options):
    return SparkSubmitOperator(
        task_id=name,
        name=name,
        application="app/job.py",
        application_args=[name, "--help"],
        py_files="lib/greeting.py",
        env_vars={"DAY": "monday"},
        num_executors=1,
        executor_memory="512m",
        **options,
    )


tasks = [
    operator("succeeds", conn_id="kubernetes"),
    operator("fails", conn_id="kubernetes"),
    operator("hangs", conn_id="yarn", spark_binary="berth-spark-submit"),
]
with ThreadPoolExecutor() as pool:
    runs = {task.task_id: pool.submit(task.execute, {}) for task in tasks}
    sys.stdin.readline()
    tasks[-1].on_kill()
errors = {name: run.exception() and str(run.exception()) for name, run in runs.items()}
Path("errors.json").write_text(json.dumps(errors))
