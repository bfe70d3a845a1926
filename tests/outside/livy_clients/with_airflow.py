"""A DAG of Airflow's LivyOperator, which Airflow itself runs in the clients' own environment."""

import json
import os
from pathlib import Path

from airflow.providers.apache.livy.operators.livy import LivyOperator
from airflow.sdk import DAG

BATCH = {
    "file": os.environ["JOB_FILE"],
    "py_files": [os.environ["JOB_MODULE"]],
    "driver_memory": "512MB",
    "num_executors": "1",
    "polling_interval": 1,
    "trigger_rule": "all_done",
}
ONCE = {"berth.idempotencyKey": "{{ dag.dag_id }}/{{ run_id }}", "spark.ui.port": 0}

with DAG("squares") as dag:
    (
        LivyOperator(task_id="polling", args=[100], conf=ONCE, **BATCH)
        >> LivyOperator(task_id="repeated", args=[100], conf=ONCE, deferrable=True, **BATCH)
        >> LivyOperator(task_id="deferred", args=[10], deferrable=True, **BATCH)
        >> LivyOperator(task_id="failing", args=["many"], deferrable=True, **BATCH)
    )

if __name__ == "__main__":
    states = {task.task_id: task.state for task in dag.test().get_task_instances()}
    Path("states.json").write_text(json.dumps(states))
