"""`sizing: auto` on a real API server. The tests play the kubelet and Spark."""

import pytest

from tests.support.specs import spark_of
from tests.support.stand_ins import ended, set_status

pytestmark = pytest.mark.asyncio(loop_scope="module")

AUTO = {"sizing": "auto", "retryDelay": "0s"}
DRIVER_HEAP = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'
EXECUTOR_HEAP = (
    'Exception in thread "main" org.apache.spark.SparkException: Job aborted due to stage failure: '
    "Lost task 0.3 in stage 0.0 (TID 3) (h executor 1): java.lang.OutOfMemoryError: Java heap space"
)


async def dies_and_runs_again(scene, line=DRIVER_HEAP, status=None):
    await scene.end(status or ended(1), line)
    await scene.find_driver(scene.attempt + 1)
    await scene.start_driver()
    return (await scene.client.get(scene.id)).attempts[-1].usage


async def dies_for_good(scene, line=DRIVER_HEAP):
    await scene.end(ended(1), line)
    job = await scene.client.wait(scene.id)
    assert (job.state, len(job.attempts)) == ("failed", scene.attempt)
    return job.reason


async def test_a_heap_is_doubled_three_times_at_no_cost_to_retries_and_then_no_more(open_scene):
    scene = await open_scene()
    await scene.launch(**AUTO, sizingCap="64g", retries=1)
    heaps = [(await dies_and_runs_again(scene)).driver.requested.heap_mib for _ in range(4)]
    assert heaps == [2048, 4096, 8192, 8192]  # The last is the job's own retry.
    assert spark_of(scene.driver)["resources"]["limits"]["memory"] == f"{8192 + 819}Mi"
    reason = await dies_for_good(scene)
    assert reason.code == "out_of_memory"
    assert reason.message.endswith("It has been raised 3 times, which is the most.")


async def test_each_change_is_an_event_and_a_layer_and_the_next_run_starts_from_it(open_scene):
    scene = await open_scene()
    await scene.launch(**AUTO)
    await dies_and_runs_again(scene, "", ended(137, "OOMKilled"))
    await scene.end(ended(0))
    first = await scene.client.wait(scene.id)
    (event,) = [it async for it in scene.client.events(scene.id) if it.action]
    assert (event.state, event.reason.code, event.action.type) == (
        "queued",
        "out_of_memory",
        "resize",
    )
    assert event.action.detail == "Raised: driver overhead from 409Mi to 832Mi."
    layer = {"path": "sparkConf.spark.driver.memoryOverhead", "value": "832m", "source": "sizing"}
    assert layer in await scene.client.explain(first.id)
    assert layer not in await scene.client.explain(first.id, attempt=1)

    await scene.restart()
    await scene.launch(**AUTO)
    assert spark_of(scene.driver)["resources"]["limits"]["memory"] == f"{1024 + 832}Mi"
    first_event = await anext(scene.client.events(scene.id))
    assert first_event.action.detail == "From its last runs: driver overhead from 409Mi to 832Mi."
    for other in ({"name": "other", **AUTO}, {"driver": {"memory": "3g"}, **AUTO}, {}):
        await scene.submit(**other)
        assert (await scene.client.get(scene.id)).actions == ()


@pytest.mark.parametrize("sizing", [{}, {"sizing": "off"}])
async def test_without_auto_the_job_fails_as_it_is(open_scene, sizing):
    scene = await open_scene()
    await scene.launch(**sizing)
    assert (await dies_for_good(scene)).remedy == "The heap is full: raise `driver.memory`."


async def test_another_failure_is_not_retried(open_scene):
    scene = await open_scene()
    await scene.launch(**AUTO)
    reason = await dies_for_good(scene, DRIVER_HEAP.replace("Java heap space", "Metaspace"))
    assert "more memory won't help" in reason.remedy


async def test_a_size_that_no_node_can_take_gives_way_to_fewer_tasks_and_then_fails(open_scene):
    scene = await open_scene(placement="enforce")
    executor = {"instances": 1, "cores": 2, "memory": "5500m", "memoryOverhead": "1g"}
    await scene.launch(**AUTO, executor=executor)
    size = (await dies_and_runs_again(scene, EXECUTOR_HEAP)).executor.requested
    assert (size.cores, size.cpu_request, size.heap_mib) == (1, 1, 5500)
    reason = await dies_for_good(scene, EXECUTOR_HEAP)
    assert "The smallest step is a pod of 7936Mi. No node can take it." in reason.message


@pytest.mark.parametrize(
    ("config", "job", "cause", "remedy"),
    [
        ({}, {"sizingCap": "2g"}, "That is over its `sizingCap` of 2048Mi.", "`sizingCap`"),
        ({"queues": {"default": {"limits": {"memory": "3500Mi"}}}}, {}, "limit", "`limits`"),
    ],
)
async def test_a_cap_or_a_queue_s_limit_makes_the_step_smaller_and_then_ends_it(
    open_scene, config, job, cause, remedy
):
    scene = await open_scene(**config)
    await scene.launch(**AUTO, **job, executor={"instances": 1})
    assert (await dies_and_runs_again(scene)).driver.requested.heap_mib == 1536
    reason = await dies_for_good(scene)
    assert cause in reason.message.partition("Berth cannot give it more memory.")[2]
    assert remedy in reason.remedy
    summary = (await scene.client.advice(scene.id)).summary
    assert "driver heap from 1024Mi to 3072Mi" in summary
    assert ("It could not run here with that size." in summary) == bool(config)


async def test_an_executor_that_exits_with_52_gets_more_heap(open_scene):
    scene = await open_scene()
    await scene.launch(**AUTO)
    await set_status(scene.plane, await scene.executor(number=1), ended(52, role="executor"))
    stall = await scene.next_event(reason="out_of_memory")
    assert (stall.state, stall.reason.remedy[:11]) == ("running", "Nothing yet")
    usage = await dies_and_runs_again(scene, "", ended(11))
    assert (usage.driver.requested.heap_mib, usage.executor.requested.heap_mib) == (1024, 2048)


async def test_a_job_whose_queue_was_renamed_waits_for_it_with_its_new_size(open_scene):
    scene = await open_scene(queues={"etl": {}})
    await scene.launch(**AUTO, queue="etl")
    await scene.restart(queues={})
    await scene.end(ended(1), DRIVER_HEAP)
    assert (await scene.next_event(reason="unknown_queue")).state == "queued"
    await scene.restart(queues={"etl": {}})
    await scene.find_driver(2)
    assert spark_of(scene.driver)["resources"]["limits"]["memory"] == f"{2048 + 409}Mi"


async def test_a_raise_starts_from_a_default_that_changed_while_the_job_waited(open_scene):
    scene = await open_scene()
    await scene.client.pause("default")
    await scene.submit(**AUTO)
    await scene.restart(defaults={"driver": {"memory": "8g"}})
    await scene.client.resume("default")
    await scene.find_driver()
    await scene.start_driver()
    assert (await dies_and_runs_again(scene)).driver.requested.heap_mib == 16384
