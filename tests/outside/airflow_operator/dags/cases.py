"""A DAG for each case of test_operator.py, which says what the three connections are."""

from datetime import timedelta

from airflow.sdk import DAG

from orchestrator.airflow import BerthOperator

JOB = {"main": "local:///job.py"}
LONG_ID = "données-" + "长" * 60


def case(dag_id, connection, job=JOB, task_id="task", **options):
    with DAG(dag_id, default_args={"retry_delay": timedelta(0)}) as dag:
        BerthOperator(
            task_id=task_id, job=job, berth_conn_id=connection, poll_interval=0.5, **options
        )
    globals()[dag_id] = dag


SHORT_LIVED = {"timeout": "1s", "queue": "try-{{ ti.try_number }}"}
TRY = ["{{ ti.try_number }}"]

case("spark", "spark", "squares/job.yaml")
case("manifest", "quick", "manifest.yaml", task_id=LONG_ID, overrides={"queue": "{{ dag.dag_id }}"})
case("refused", "quick", "wrong.yaml", retries=1)
case("failure", "endless", args=TRY, overrides=SHORT_LIVED, retries=1)
case("dead_worker", "endless", args=TRY, deferrable=False, retries=1)
case("dead_worker_after_success", "quick", JOB | {"queue": "held"}, deferrable=False, retries=1)
case("cleared_after_success", "quick", deferrable=False)
case("cleared_while_deferred", "endless")
case("cleared_while_running", "endless", deferrable=False)
case("cleared_with_no_worker", "endless", deferrable=False)
# These leave a busy worker the time to submit. A deferred task's includes the worker's start.
case("timeout_while_deferred", "endless", execution_timeout=timedelta(seconds=45))
case("timeout_while_running", "endless", execution_timeout=timedelta(seconds=30), deferrable=False)
