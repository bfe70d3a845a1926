"""However a container's runtime merges a driver's two streams, the cause is the same.

The recording has failed jobs, each with its source and what its real driver pod printed from the
first lost task on. The streams are as the node's own log file, under /var/log/pods, marks them.
"""

import gzip
import json
import random

import pytest

from tests.orchestrator.diagnosis.attempts import failure_of
from tests.support.shared import ROOT

with gzip.open(ROOT / "tests" / "data" / "driver-streams.jsonl.gz") as lines:
    RECORDED = {each["name"]: each for each in map(json.loads, lines)}

FRAME = ["Traceback (most recent call last):", '  File "job.py", line 3, in <module>', "    run()"]
AT = "26/01/31 12:00:00"
TIMED_OUT = ["io.fabric8.kubernetes.client.KubernetesClientException: no", "Caused by: a.Timeout"]


def cause_in(lines):
    reason = failure_of("".join(f"{line}\n" for line in lines).encode()).for_owner()
    return reason.code, reason.message.splitlines()[0]


def merged(stdout, stderr, chance):
    """Take turns of random lengths, once some of the log is out."""
    ahead, longest = chance.randint(0, len(stderr)), chance.choice([1, 3, 10, 40])
    lines, left = stderr[:ahead], [list(stdout), stderr[ahead:]]
    while any(left):
        stream, count = chance.choice(left), chance.randint(1, longest)
        lines += stream[:count]
        del stream[:count]
    return lines


@pytest.mark.parametrize(
    ("name", "code", "error"),
    [
        ("rdd-killed", "python_worker_crashed", "Python worker exited unexpectedly"),
        ("udf-killed", "python_worker_crashed", "Python worker exited unexpectedly"),
        ("rdd-module", "missing_module", "ModuleNotFoundError: No module named 'geo'"),
        ("udf-module", "missing_module", "ModuleNotFoundError: No module named 'geo'"),
        ("rdd-key", "driver_failed", "KeyError: 'day'"),
        ("udf-memory", "out_of_memory", "MemoryError"),
        ("sql-division", "driver_failed", "ArithmeticException: [DIVIDE_BY_ZERO]"),
    ],
)
def test_a_real_failure_has_its_cause_in_any_merge_of_its_streams(name, code, error):
    streams = RECORDED[name]["stdout"], RECORDED[name]["stderr"]
    ((found, headline),) = {cause_in(merged(*streams, random.Random(it))) for it in range(150)}
    assert (found, error in headline) == (code, True), headline


@pytest.mark.parametrize(
    "error", ["KeyError: 1", "etl.errors.BadDay", "requests.exceptions.ConnectionError: refused"]
)
@pytest.mark.parametrize(
    "logged",
    [
        [f"{AT} INFO BlockManagerInfo: Removed broadcast_0"],
        [f"{AT} WARN ExecutorPodsAllocator: Exception in polling", *TIMED_OUT],
        [f"{AT} ERROR Utils: Uncaught exception", *TIMED_OUT],
        ['{"ts":"2026-01-31T12:00:00Z","level":"ERROR","msg":"Lost an executor"}'],
    ],
    ids=["info", "warning", "error", "json"],
)
def test_what_spark_logs_in_the_middle_of_a_traceback_does_not_hide_its_error(logged, error):
    for place in range(len(traceback := [*FRAME, error]) + 1):
        _, headline = cause_in([*traceback[:place], *logged, *traceback[place:]])
        assert headline == f"The driver exited with status 1: {error}", place


def test_a_line_that_is_named_as_an_error_is_one_only_near_a_traceback():
    printed = "ModuleNotFoundError: 3 rows"
    for before in ([], [*FRAME, "KeyError: 1", *["working"] * 30]):
        assert cause_in([*before, printed]) == ("driver_failed", "The driver exited with status 1.")


def test_an_error_of_java_that_python_ignored_at_exit_is_not_the_cause():
    at_exit = ["Exception ignored in: <function __del__>", *FRAME]
    from_java = ["py4j.protocol.Py4JJavaError: An error occurred.", ": java.lang.Error: stopped"]
    assert cause_in([*FRAME, "KeyError: 1", *at_exit, *from_java])[1].endswith("KeyError: 1")
