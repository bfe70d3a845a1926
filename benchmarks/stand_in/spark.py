"""What the stand-in's drivers print, and what their REST API answers."""

from __future__ import annotations

import time

import orjson

# A driver prints so many at once as it starts, which fills what Berth keeps of its last lines.
FIRST_LINES = 400
_STAGES = 20
_PEAKS = "JVMHeapMemory", "JVMOffHeapMemory", "OnHeapUnifiedMemory", "DirectPoolMemory"
# Spark reports far more than Berth reads.
_UNREAD = {f"anotherMetric{index}": index * 1_000_003 for index in range(50)}


def line(job_id: str, number: int, printed_at: float) -> bytes:
    """Return a line of the job's own, which says which one it is and when it was printed."""
    rows = (number + round(printed_at * 1000)) * 2_654_435_761 % 10**9
    text = (
        f"{job_id} {number} {printed_at:.3f} wrote {rows} rows to s3a://lake/events/part-{rows:x}"
    )
    return f"{text}\n".encode()


def parse_line(text: bytes) -> tuple[str, int, float]:
    """Return the arguments that `line` was given."""
    job_id, number, printed_at, _ = text.split(b" ", 3)
    return job_id.decode(), int(number), float(printed_at)


def rest_answer(path: str, executors: int, started_at: float) -> bytes:
    """Return the body for a path. Its figures grow, so that each sample is news."""
    age = int((time.time() - started_at) * 1000)
    if path.endswith("/allexecutors"):
        peaks = dict.fromkeys(_PEAKS, 2**28 + age * 1000)
        ids = "driver", *map(str, range(1, executors + 1))
        return orjson.dumps([{"id": it, "peakMemoryMetrics": peaks, **_UNREAD} for it in ids])
    if path.endswith("/stages"):
        work = {"executorCpuTime": age * 10**6, "executorRunTime": age, **_UNREAD}
        return orjson.dumps([{"stageId": index, **work} for index in range(_STAGES)])
    if path.endswith("/applications"):
        return orjson.dumps([{"id": "spark-application"}])
    names = "jvm.heap.used", "jvm.non-heap.used", "JVMCPU.jvmCpuTime", *_UNREAD
    return orjson.dumps({"gauges": {f"app.driver.{it}": {"value": age * 1000} for it in names}})
