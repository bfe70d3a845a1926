import pytest

from tests.orchestrator.diagnosis.attempts import Watched, observe, pod
from tests.support.stand_ins import ended, running

MAIN = 'Exception in thread "main" '
ABORTED = (
    f"{MAIN}org.apache.spark.SparkException: Job aborted due to stage failure: Task 0 in stage 1.0 "
    "failed 4 times, most recent failure: Lost task 0.3 in stage 1.0 (TID 7) (host executor 12): "
)
HEAP = "java.lang.OutOfMemoryError: Java heap space"
IN_PYTHON = 'Traceback (most recent call last):\n  File "job.py", line 1, in <module>\n'
LOST = f"{ABORTED}ExecutorLostFailure (executor 12 exited caused by a running task) Reason: "
CRASHED = f"{ABORTED}org.apache.spark.SparkException: Python worker exited unexpectedly (crashed)\n"


def shortage(seen):
    return seen.out_of_memory and (seen.out_of_memory.role, seen.out_of_memory.memory)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (MAIN + HEAP, ("driver", "heap")),
        (ABORTED + HEAP, ("executor", "heap")),
        (ABORTED.replace("executor 12", "executor driver") + HEAP, ("driver", "heap")),
        (f"{ABORTED}org.apache.spark.memory.SparkOutOfMemoryError: Unable", ("executor", "heap")),
        (
            f"{MAIN}org.apache.spark.SparkException: Not enough memory to build and broadcast",
            ("driver", "heap"),
        ),
        (
            f'Exception in thread "task-result-getter-0" {HEAP}\n{MAIN}java.io.EOFException',
            ("driver", "heap"),
        ),
        (f"pyspark.errors.PythonException:\n{IN_PYTHON}MemoryError", ("executor", "python")),
        (f"{IN_PYTHON}MemoryError", None),
        (f"{MAIN}java.lang.OutOfMemoryError: unable to create native thread", None),
        (f"{MAIN}java.lang.OutOfMemoryError: Requested array size exceeds VM limit", None),
        (f"{LOST}Command exited with code 52", ("executor", "heap")),
        (
            f"{LOST}\nThe executor with id 12 exited with exit code 52(JVM OOM).",
            ("executor", "heap"),
        ),
        (f"{LOST}\n\t exit code: 137\n\t termination reason: OOMKilled", ("executor", "overhead")),
        (f"{LOST}\n\t exit code: 137\n\t termination reason: Error", None),
        (CRASHED, None),
    ],
)
def test_the_driver_s_error_says_which_memory_ran_out(log, expected):
    seen = observe(pod("driver", ended(1)), log=f"{log}\n")
    assert (seen.state, shortage(seen)) == ("failed", expected)


def test_a_killed_python_worker_shows_only_as_its_pod_ends_after_the_driver():
    labels = {"spark-role": "executor", "spark-exec-id": "12"}
    attempt = Watched().see(
        pod("driver", running()), pod("executor", running("executor"), labels=labels)
    )
    attempt.prints(CRASHED).see(pod("driver", ended(1)))
    assert attempt.seen.state == "running"
    killed = ended(1, "OOMKilled", "executor")
    killed["containerStatuses"][0]["state"]["terminated"]["exitCode"] = 0
    seen = attempt.see(pod("executor", killed, labels=labels)).seen
    assert (seen.reason.code, shortage(seen)) == ("out_of_memory", ("executor", "overhead"))
    assert (seen.failed_executor, seen.spent_executors) == (12, {12: "It was OOMKilled."})


def test_a_shortage_that_the_job_outlived_is_noted_and_is_not_its_reason():
    lost = pod("executor", ended(52, role="executor"))
    seen = observe(lost, pod("driver", ended(0)))
    assert (seen.state, shortage(seen)) == ("succeeded", ("executor", "heap"))
    seen = observe(lost, pod("driver", ended(1)), log=f"{IN_PYTHON}KeyError: 'day'\n")
    assert (seen.reason.code, shortage(seen)) == ("driver_failed", ("executor", "heap"))


def test_a_jvm_that_exits_as_its_heap_fills_is_believed_over_what_python_then_says():
    exited = f"Terminating due to {HEAP}\n{IN_PYTHON}py4j.protocol.Py4JNetworkError: No answer\n"
    assert shortage(observe(pod("driver", ended(3)), log=exited)) == ("driver", "heap")
    # A program that the job ran has died of it, and the job has not.
    assert observe(pod("driver", ended(1)), log=exited).reason.code == "driver_failed"
    metaspace = "Terminating due to java.lang.OutOfMemoryError: Metaspace\n"
    seen = observe(pod("driver", ended(3)), log=metaspace)
    assert (seen.reason.code, shortage(seen)) == ("out_of_memory", None)


def test_an_error_that_may_hide_a_full_heap_says_so():
    log = (
        f"{MAIN}org.apache.spark.SparkException: Job aborted due to stage failure: Exception while "
        "getting task result: java.lang.IllegalStateException: unread block data\n"
    )
    seen = observe(pod("driver", ended(1)), log=log)
    assert (seen.reason.code, "`driver.memory`" in seen.reason.remedy) == ("driver_failed", True)


def test_a_driver_that_lost_a_thread_to_its_heap_has_a_reason_until_spark_finishes_a_job():
    attempt = Watched().see(pod("driver", running()), pod("executor", running("executor")))
    died = 'Exception in thread "task-result-getter-1" '
    assert not attempt.log.feed(f"{died}java.lang.OutOfMemoryError: Metaspace\n".encode())
    assert attempt.log.feed(f"{died}{HEAP}\n".encode())
    seen = attempt.wait(hours=1).seen
    assert (seen.state, seen.reason.code, seen.starved) == ("running", "out_of_memory", None)
    assert attempt.log.feed(b"26/01/01 00:00:00 INFO DAGScheduler: Job 4 finished: count at a.py\n")
    assert attempt.seen.reason is None
