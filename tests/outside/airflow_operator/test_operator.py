"""A real Airflow runs BerthOperator, and the manual's LivyOperator, against real Berth servers.

Each case drives a DAG of its own, which `dags/cases.py` defines. The connection `quick` is a server
whose simulated jobs succeed at once, `endless` one whose jobs run until they are cancelled, and
`spark` one that runs real Spark.
"""

import asyncio
import json
import re

import pytest

from tests.outside.airflow_operator.instance import WAIT_SECONDS, until
from tests.support.artifacts import write_files
from tests.support.shared import ROOT

pytestmark = [pytest.mark.timeout(900), pytest.mark.asyncio(loop_scope="module")]


async def jobs_of(client, task, count=None):
    """Return a DAG's jobs, oldest first, once there are `count` of them."""

    async def probe():
        found = [job async for job in client.jobs()]
        own = [job for job in found if task.dag_id == job.labels.get("airflow-dag", job.name)]
        return len(own) >= (count or 1) and own[::-1]

    jobs = await until(probe, f"the jobs of {task.dag_id}")
    assert count in (None, len(jobs)), task.text()
    return jobs


async def followed(client, task, try_number=1, count=1):
    """Return the latest job, once a try has seen it run."""
    *_, job = await jobs_of(client, task, count)
    await task.logs(f"Job {job.id}: running.", try_number)
    return job


async def code_ships_and_its_log_outlasts_the_triggerer_and_the_server(scene):
    airflow = scene.airflow

    async def hand_trigger_to(queue):
        own = "SELECT trigger_id FROM task_instance WHERE dag_id = 'spark'"
        await airflow.sql(
            f"UPDATE trigger SET queue = {queue}, triggerer_id = NULL WHERE id = ({own})"
        )

    async def saved(text):
        """Wait until the trigger has saved its place, just after this text."""
        await task.logs(text)
        log = b"".join([data async for data in berth.logs(job.id)])
        end = log.index(text.encode()) + len(text) + 1

        async def probe():
            sql = "SELECT value FROM xcom WHERE dag_id = 'spark' AND key = 'log_progress'"
            return json.loads(await airflow.sql(sql) or "{}").get("offset", 0) >= end

        await until(probe, "the trigger to save its progress")

    # It serves only its own queue, so stopping it disturbs no other case.
    flags, queues = ("--skip-serve-logs", "--queues=standby"), "AIRFLOW__TRIGGERER__QUEUES_ENABLED"
    try:
        async with scene.spark() as berth:
            async with airflow.component("triggerer", *flags, **{queues: "true"}):
                task = await airflow.trigger("spark")
                (job,) = await jobs_of(berth, task, 1)
                await saved("out: 100% of 2026-01-31")
                # As Airflow does when a triggerer misses its heartbeats.
                await hand_trigger_to("'standby'")
                await task.logs("invoking on_kill")
                await task.logs("trigger completed")
                (airflow.home / "dags/moved").touch()
                assert not (await berth.get(job.id)).cancel_requested
                await saved("out: a line in two parts")
            assert not (await berth.get(job.id)).cancel_requested
            task.keep_trigger_logs()
            await hand_trigger_to("NULL")
        await task.logs("Cannot reach Berth")
    finally:
        for name in ("moved", "restarted"):  # The job must end, even if the test has failed.
            (airflow.home / "dags" / name).touch()
    async with scene.spark() as berth:
        await task.reaches("success")
        assert [each.state for each in await jobs_of(berth, task)] == ["succeeded"]
    output = [line for line in task.log() if line.startswith("out:")]
    assert output == ["out: 100% of 2026-01-31", "out: a line in two parts", "out: sum 328350"]
    assert task.log().count(f"Job {job.id}: running.") == 1
    assert await task.xcom("return_value") == job.id


async def the_manuals_dag_runs_a_job_for_each_mapped_task(scene):
    task = await scene.airflow.trigger("nightly", "etl")
    berth = scene.default
    await task.has_deferred()
    await berth.resume("default")
    await berth.wait((await jobs_of(berth, task))[0].id)
    await berth.pause("default")
    await task.has_deferred(times=3)
    await berth.resume("default")
    await task.run_ends("success")
    etl, *reports = await jobs_of(berth, task, 3)
    assert etl.args == ("--day", "2026-01-31")
    by_index = {job.labels["airflow-map-index"]: job.args for job in reports}
    assert by_index == {"0": ("east",), "1": ("west",)}
    assert etl.id in str(await berth.explain(reports[0].id))


async def a_manifest_is_rendered_and_any_ids_will_do(scene):
    run_id, task_id = f"manual__2026-01-31T00:00:00+00:00_{'x' * 150}", "données-" + "长" * 60
    task = await scene.airflow.trigger("manifest", task_id, run_id)
    await task.has_deferred()
    await scene.quick.resume("manifest")
    await task.reaches("success")
    (job,) = await jobs_of(scene.quick, task)
    assert (job.name, job.queue) == ("pi-20260131", "manifest")
    assert job.args == (run_id, "{{APP_ID}}", "{{$appName}}")
    links = (await task.api("GET", "/links"))["extra_links"]
    assert links == {"Berth job": f"https://berth.example.com/#/jobs/{job.id}"}
    assert "Simulated: no Spark ran." in task.log()


async def a_wrong_job_or_template_fails_with_its_place_and_the_fix(scene):
    task = await scene.airflow.trigger("refused")
    await task.reaches("failed", 2)
    await task.logs("wrong.yaml: Jinja cannot render this: 'misspelt' is undefined. Mend")
    await task.logs("wrong.yaml:2: retrys: There is no such field. Did you mean `retries`?", 2)


async def a_retry_after_a_failure_runs_again_and_raises_with_the_remedy(scene):
    task = await scene.airflow.trigger("failure")
    for try_number in (1, 2):
        await task.has_deferred(times=try_number)
        await scene.admin.resume(f"try-{try_number}")
    await task.reaches("failed", 2)
    jobs = await jobs_of(scene.endless, task)
    assert [(job.state, job.args) for job in jobs] == [("failed", ("1",)), ("failed", ("2",))]
    for try_number, job in enumerate(jobs, start=1):
        error = (
            f"The job {job.id} failed. timeout: {job.reason.message}\nRemedy: {job.reason.remedy}"
        )
        await task.logs(f"BerthTaskError: {error}", try_number)


async def a_dead_workers_job_is_found_though_it_has_changed_and_sigterm_cancels_it(scene):
    task = await scene.airflow.trigger("dead_worker")
    job = await followed(scene.endless, task)
    (await task.worker()).kill()
    assert (await followed(scene.endless, task, 2)).id == job.id
    assert f"Found the job {job.id} of try 1" in task.text(2)
    assert await task.xcom("job_id") == job.id

    (await task.worker()).terminate()
    await task.reaches("failed", 2)
    assert [each.state for each in await jobs_of(scene.endless, task)] == ["cancelled"]


async def a_job_that_succeeds_while_its_worker_is_dead_does_not_run_again(scene):
    task = await scene.airflow.trigger("dead_worker_after_success")
    (job,) = await jobs_of(scene.quick, task)
    await task.logs(f"Job {job.id}: queued. queue_paused: ")
    (worker := await task.worker()).suspend()
    await scene.quick.resume("held")
    await scene.quick.wait(job.id)
    worker.kill()
    await task.reaches("success", 2)
    assert [each.id for each in await jobs_of(scene.quick, task)] == [job.id]
    assert await task.xcom("return_value") == job.id


async def a_task_that_is_cleared_after_a_success_runs_again(scene):
    task = await scene.airflow.trigger("cleared_after_success")
    await task.run_ends("success")
    await task.clear()
    await task.reaches("success", 2)
    assert [job.state for job in await jobs_of(scene.quick, task)] == ["succeeded"] * 2


async def clear_and_then_mark_failed(scene, task):
    first = await followed(scene.endless, task)
    await task.clear()
    second = await followed(scene.endless, task, 2, count=2)
    first = await scene.endless.get(first.id)
    assert (first.state, first.finished_at <= second.submitted_at) == ("cancelled", True)
    assert (await task.api("GET", "/links"))["extra_links"]["Berth job"].endswith(second.id)

    await task.mark("failed")
    await scene.endless.wait(second.id, timeout=WAIT_SECONDS)
    assert [job.state for job in await jobs_of(scene.endless, task)] == ["cancelled"] * 2


async def clearing_or_failing_a_deferred_task_cancels_its_job(scene):
    task = await scene.airflow.trigger("cleared_while_deferred")
    job = await followed(scene.endless, task)
    await task.reaches("deferred")
    stored = await scene.airflow.sql("SELECT kwargs FROM trigger")
    assert job.id in stored
    await clear_and_then_mark_failed(scene, task)
    logs = "".join(file.read_text() for file in scene.airflow.home.glob("logs/**/*.log"))
    assert scene.token not in stored + logs


async def clearing_or_failing_a_running_task_cancels_its_job(scene):
    await clear_and_then_mark_failed(scene, await scene.airflow.trigger("cleared_while_running"))


async def a_clear_cancels_a_job_that_no_worker_follows(scene):
    task = await scene.airflow.trigger("cleared_with_no_worker")
    job = await followed(scene.endless, task)
    (await task.worker()).kill()
    await task.run_ends("failed")
    assert (await scene.endless.get(job.id)).state == "running"
    await task.clear()
    await followed(scene.endless, task, 2, count=2)
    assert f"The task was cleared, so its earlier job {job.id} is now cancelled." in task.log(2)
    await task.mark("success")


async def execution_timeout_cancels_the_job(scene):
    async def times_out(dag_id, error):
        task = await scene.airflow.trigger(dag_id)
        await task.reaches("failed")
        await task.logs(error)
        assert [job.state for job in await jobs_of(scene.endless, task)] == ["cancelled"]

    await asyncio.gather(
        times_out("timeout_while_deferred", "TaskDeferralTimeout"),
        times_out("timeout_while_running", "AirflowTaskTimeout"),
    )


async def livys_retry_after_a_failure_runs_again(scene):
    task = await scene.airflow.trigger("livy_failure")
    await task.reaches("failed", 2)
    assert [job.state for job in await jobs_of(scene.endless, task)] == ["failed"] * 2


async def livys_retry_finds_a_dead_workers_batch_and_a_clear_runs_another(scene):
    task = await scene.airflow.trigger("livy_dead_worker")
    (job,) = await jobs_of(scene.endless, task)
    await task.logs(f"Generated batch-id is {job.number}")
    (await task.worker()).kill()
    await task.logs("Generated batch-id is", 2)
    assert f"Generated batch-id is {job.number}" in task.log(2)

    (await task.worker()).suspend()  # So that it can't delete the batch, which frees the key.
    await task.clear()
    jobs = await jobs_of(scene.endless, task, 2)
    assert not any(each.state.is_final for each in jobs)
    await task.logs(f"Generated batch-id is {jobs[1].number}", 3)
    await task.mark("failed")


async def a_dag_runs_under_dag_test(scene):
    home = scene.airflow.home / "alone"
    env = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db",
        "AIRFLOW_CONN_QUICK": json.dumps({"conn_type": "berth", "host": scene.quick.server}),
    }
    dag = """
from airflow.sdk import DAG
from orchestrator.airflow import BerthOperator

with DAG("alone", render_template_as_native_obj=True) as dag:
    args = "{{ [dag.dag_id, '{{APP_ID}}'] }}"
    BerthOperator(task_id="task", job="local:///job.py", args=args, berth_conn_id="quick")
"""
    write_files(home, {"dags/alone.py": dag})
    await scene.airflow.run("-m", "airflow", "db", "migrate", **env)
    await scene.airflow.run("-m", "airflow", "dags", "test", "alone", **env)
    jobs = scene.quick.jobs(labels={"airflow-dag": "alone"})
    assert [(job.state, job.args) async for job in jobs] == [("succeeded", ("alone", "{{APP_ID}}"))]


async def airflow_knows_the_connection_type_and_the_public_names(scene):
    hooks = await scene.airflow.api("GET", "/ui/connections/hook_meta")
    (berth,) = (each for each in hooks if each["connection_type"] == "berth")
    assert berth["standard_fields"]["password"]["title"] == "Token"
    assert list(berth["extra_fields"]) == ["page_url"]

    address = scene.endless.server.removeprefix("http://")
    script = f"""
import json, os, orchestrator.airflow
from airflow.sdk import BaseHook
os.environ["AIRFLOW_CONN_GOOD"] = "berth://:{scene.token}@{address}/http"
os.environ["AIRFLOW_CONN_BAD"] = "berth://:wrong@{address}"
tests = [BaseHook.get_hook(name).test_connection()[0] for name in ("good", "bad")]
print(json.dumps([tests, orchestrator.airflow.__all__]))
"""
    tests, names = json.loads((await scene.airflow.run("-c", script)).splitlines()[-1])
    assert tests == [True, False]
    manual = (ROOT / "docs/python.md").read_text().split("of `orchestrator.airflow`:")[1]
    assert sorted(re.findall(r"`(\w+)`", manual.split("\n\n")[0])) == names


@pytest.mark.parametrize(
    "case",
    [
        code_ships_and_its_log_outlasts_the_triggerer_and_the_server,
        the_manuals_dag_runs_a_job_for_each_mapped_task,
        a_manifest_is_rendered_and_any_ids_will_do,
        a_wrong_job_or_template_fails_with_its_place_and_the_fix,
        a_retry_after_a_failure_runs_again_and_raises_with_the_remedy,
        a_dead_workers_job_is_found_though_it_has_changed_and_sigterm_cancels_it,
        a_job_that_succeeds_while_its_worker_is_dead_does_not_run_again,
        a_task_that_is_cleared_after_a_success_runs_again,
        clearing_or_failing_a_deferred_task_cancels_its_job,
        clearing_or_failing_a_running_task_cancels_its_job,
        a_clear_cancels_a_job_that_no_worker_follows,
        execution_timeout_cancels_the_job,
        livys_retry_after_a_failure_runs_again,
        livys_retry_finds_a_dead_workers_batch_and_a_clear_runs_another,
        a_dag_runs_under_dag_test,
        airflow_knows_the_connection_type_and_the_public_names,
    ],
)
async def test(case, running):
    await running[case]
