import orjson
import pytest

from orchestrator.sizing.samples import Sample, Tally, application_id

MIB = 2**20


def executor(name, tasks=0, **peaks):
    metrics = {key: mib * MIB for key, mib in peaks.items()}
    return {"id": name, "totalTasks": tasks} | ({"peakMemoryMetrics": metrics} if peaks else {})


def stage(number, seconds):
    times = {
        "executorCpuTime": seconds * 10**9,
        "executorRunTime": 2000 * seconds,
        "jvmGcTime": 500,
    }
    return {"stageId": number, "attemptId": 0, "diskBytesSpilled": MIB, **times}


def sample(executors, stages=(), **gauges):
    named = {f"app.driver.{name}": {"value": value} for name, value in gauges.items()}
    return Sample(*map(orjson.dumps, (executors, stages, {"gauges": named})))


def test_peaks_are_the_highest_of_any_executor_and_outlast_spark_s_memory_of_it():
    first = executor("1", JVMHeapMemory=900, ProcessTreeJVMRSSMemory=1000)
    second = executor(
        "2", JVMHeapMemory=100, ProcessTreeJVMRSSMemory=300, ProcessTreePythonRSSMemory=400
    )
    used = Tally().add(sample([first])).add(sample([second, executor("3")])).used["executor"]
    assert (used.peak_heap_mib, used.peak_python_mib, used.peak_total_mib) == (900, 400, 1000)


def test_a_stage_counts_once_however_often_it_is_seen_and_after_spark_forgets_it():
    tally = Tally()
    for stages in ([stage(0, 1)], [stage(0, 3), stage(1, 4)], [stage(1, 4), stage(2, 5)]):
        tally = tally.add(sample([executor("1")], stages))
    used = tally.used["executor"]
    assert (used.cpu_seconds, used.task_seconds, used.gc_seconds, used.spilled_mib) == (
        12,
        24,
        1.5,
        3,
    )


def test_the_driver_s_gauges_give_its_cpu_and_its_heap_without_new_objects():
    gauges = {"jvm.heap.used": 900 * MIB, "jvm.pools.G1-Eden-Space.used": 700 * MIB}
    tally = Tally().add(sample([executor("driver")], **gauges, **{"JVMCPU.jvmCpuTime": 7 * 10**9}))
    used = tally.used["driver"]
    assert (used.peak_heap_mib, used.peak_retained_mib, used.cpu_seconds) == (900, 200, 7)
    assert (used.peak_python_mib, "executor" in tally.used) == (None, False)


def test_in_local_mode_the_driver_has_the_tasks():
    used = Tally().add(sample([executor("driver", tasks=2)], [stage(0, 3)])).used
    assert (list(used), used["driver"].task_seconds) == (["driver"], 6)


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"{}", b'[{"id": "1", "peakMemoryMetrics": {"JVMHeapMemory": 1e99}}]']
)
def test_what_is_not_spark_s_is_refused(body):
    with pytest.raises(ValueError, match="validation error"):
        Tally().add(Sample(body, b"[]", b""))


def test_an_application_s_id_is_one_segment_of_a_path():
    assert application_id(b'[{"id": "spark-1a"}]') == "spark-1a"
    with pytest.raises(ValueError, match="pattern"):
        application_id(b'[{"id": "../../secrets"}]')
    with pytest.raises(ValueError, match="at most 200"):
        application_id(orjson.dumps([{"id": "a" * 201}]))


def test_an_executor_that_has_reported_nothing_is_not_taken_to_use_nothing():
    assert "executor" not in Tally().add(sample([executor("driver"), executor("1")])).used
