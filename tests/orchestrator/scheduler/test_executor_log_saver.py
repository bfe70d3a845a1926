"""Executors' output on a real API server. The tests play the kubelet and Spark."""

import aiohttp
import pytest

from orchestrator import NotFound
from orchestrator.scheduler import executor_log_saver
from orchestrator.store.executor_logs import EXECUTOR_BYTES
from tests.support.servers import eventually
from tests.support.stand_ins import ended, objects_of, set_status

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET = "hunter2-correct-horse"
ABORTED = (
    'Exception in thread "main" org.apache.spark.SparkException: Job aborted due to stage failure: '
    "Lost task 0.3 in stage 0.0 (TID 3) (10.0.0.2 executor 2): java.io.IOException"
)


@pytest.fixture(autouse=True)
def no_spark_to_wait_for(monkeypatch):
    monkeypatch.setattr(executor_log_saver, "_SPARKS_TURN_SECONDS", 0)


async def exits(scene, pod, code, *lines):
    scene.output_of(pod).write(*lines, end=True)
    await set_status(scene.plane, pod, ended(code, role="executor"))


async def executors_become(scene, *numbers):
    async def is_so():
        pods = await objects_of(scene.plane, f"/api/v1/namespaces/{scene.namespace}/pods", scene.id)
        found = (pod["metadata"]["labels"].get("spark-exec-id") for pod in pods)
        return sorted(map(int, filter(None, found))) == list(numbers)

    await eventually(is_so)


async def text_of(scene, executor, **options):
    log = scene.client.logs(scene.id, executor=executor, **options)
    return b"".join([data async for data in log]).decode()


async def test_a_failed_executor_s_end_is_saved_without_secrets_before_its_pod_goes(open_scene):
    scene = await open_scene()
    await scene.launch(env={"DB_PASSWORD": SECRET})
    failed, released, _ = [await scene.executor(number=number) for number in (1, 2, 3)]
    await exits(scene, failed, 50, *["x" * 999] * 400, f"last, with {SECRET}")
    await exits(scene, released, 0, "bye")
    await executors_become(scene, 3)

    text = await text_of(scene, 1)
    assert text.endswith("\nlast, with [redacted]\n")
    assert text.startswith("x" * 999 + "\n")
    assert EXECUTOR_BYTES - 1000 < len(text) <= EXECUTOR_BYTES
    listed = [(it.id, it.failure, it.running) for it in await scene.client.executors(scene.id)]
    assert listed == [(1, "It exited with status 50.", False), (3, None, True)]
    with pytest.raises(NotFound) as refusal:
        await text_of(scene, 2)
    assert refusal.value.remedy == "There is output of these: 1, 3."
    url = f"{scene.client.server}/v1/jobs/{scene.id}/logs?executor=1&tail=11"
    async with aiohttp.request("GET", url) as answer:
        assert await answer.text() == "[redacted]\n"
        assert answer.headers["Berth-Log-Offset"] == str(len(text) - 11)


async def test_what_failed_while_no_server_ran_is_saved_by_the_next(open_scene):
    scene = await open_scene()
    await scene.launch()
    pod = await scene.executor(number=1)
    await scene.serving.aclose()
    await exits(scene, pod, 1, "unseen")
    await scene.serve()
    await executors_become(scene)
    assert await text_of(scene, 1) == "unseen\n"


async def test_a_node_that_refuses_at_first_is_asked_again(open_scene):
    scene = await open_scene()
    await scene.launch()
    output = scene.output_of(pod := await scene.executor(number=1))
    output.is_refused = True
    await exits(scene, pod, 1, "at last")
    await eventually(lambda: output.requests)
    output.is_refused = False
    await executors_become(scene)
    assert await text_of(scene, 1) == "at last\n"


async def test_one_id_is_followed_over_attempts_and_the_reason_points_to_it(open_scene):
    scene = await open_scene()
    await scene.launch(retries=1, retryDelay="0s", env={"DB_PASSWORD": SECRET})
    followed = scene.client.logs(scene.id, executor=2, follow=True)
    for attempt, heading in ((1, ""), (2, "--- attempt 2 ---\n")):
        if attempt > 1:
            await scene.find_driver(attempt)
            await scene.start_driver()
        pod = await scene.executor(number=2)
        scene.output_of(pod).write(f"{SECRET} in {attempt}")
        assert (await anext(followed)).decode() == f"{heading}[redacted] in {attempt}\n"
        scene.output_of(pod).write(end=True)
        await scene.end(ended(1), ABORTED)
        await eventually(lambda attempt=attempt: is_saved(scene, attempt))
        await scene.plane.delete(pod)
    assert [data async for data in followed] == []
    job = await scene.client.wait(scene.id)
    assert job.reason.remedy.endswith(
        f"`berth logs {job.id} --executor 2` has that executor's last output."
    )
    assert await text_of(scene, 2) == "[redacted] in 1\n--- attempt 2 ---\n[redacted] in 2\n"


async def is_saved(scene, attempt):
    return any(
        it.attempt == attempt and it.failure for it in await scene.client.executors(scene.id)
    )


async def test_pods_that_a_stopped_session_left_pending_are_deleted(open_scene):
    scene = await open_scene()
    await scene.launch()
    pod = await scene.executor(number=1)
    await scene.executor({"phase": "Pending"}, number=2)
    await scene.next_event(reason=None, running=1)
    await exits(scene, pod, 0)
    await executors_become(scene)
    await scene.succeeds_at_first_attempt()


async def test_a_job_that_keeps_its_executors_keeps_them(open_scene):
    scene = await open_scene()
    conf = {"spark.kubernetes.executor.deleteOnTermination": "false"}
    await scene.launch(sparkConf=conf, cleanupAfter="1h")
    await exits(scene, await scene.executor(number=1), 50, "kept")
    await eventually(lambda: is_saved(scene, 1))
    await scene.succeeds_at_first_attempt()
    await executors_become(scene, 1)
