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
