"""Puts jobs that have run into a store, with figures that the simulated backend never measures."""

from datetime import timedelta

import orjson

from orchestrator import Reason
from orchestrator.records import Observation
from orchestrator.scheduler import lifecycle
from orchestrator.spec import Config
from orchestrator.status import Executors, State
from orchestrator.usage import OutOfMemory, Used
from tests.support.clocks import now
from tests.support.specs import MAIN, begin_attempt, plan_of, record_of

# Three pods of one core and 5 GiB, so an hour requests 3 core-hours and 15 GiB-hours.
POD = {"cores": 1, "memory": "4g", "memoryOverhead": "1g"}
SIZE = {"driver": POD, "executor": {**POD, "instances": 2}}
# In an hour, 1 core-hour and 5 GiB-hours.
USED = {
    "driver": Used(
        peak_heap_mib=700,
        peak_retained_mib=300,
        peak_non_heap_mib=200,
        peak_total_mib=1024,
        cpu_seconds=900,
        gc_seconds=18,
    ),
    "executor": Used(
        peak_heap_mib=1500,
        peak_unified_mib=400,
        peak_non_heap_mib=250,
        peak_python_mib=298,
        peak_total_mib=2048,
        cpu_seconds=2700,
        task_seconds=2700,
        gc_seconds=54,
    ),
}
RUNNING = Observation(State.RUNNING, executors=Executors(wanted=2, pending=0, running=2))
SUCCESS = Observation(State.SUCCEEDED, exit_code=0)
OUT_OF_HEAP = Observation(
    State.FAILED,
    Reason("executor_out_of_memory", "Executor 7 ran out of heap.", "Raise `executor.memory`."),
    out_of_memory=OutOfMemory(role="executor", memory="heap"),
    failed_executor=7,
)


async def enqueue(store, job_id, **fields):
    spec = orjson.dumps({"main": MAIN, **SIZE}).decode()
    await store.enqueue_job(record_of(job_id, **fields), spec)


async def run_attempt(store, job_id, used=None, end=SUCCESS, hours_ago=2, then=lambda job: job):
    """Run the job's next attempt for an hour. `then` is applied just before the job is settled."""
    start, config = now() - timedelta(hours=hours_ago), Config()
    stop = start + timedelta(hours=1)

    def begin(job):
        plan = plan_of(None, lifecycle.next_attempt(job), sizing="auto", **SIZE)
        return begin_attempt(job, plan, at=start)

    for step in (
        begin,
        lambda job: lifecycle.observe(job, RUNNING, config, start),
        lambda job: lifecycle.measure(job, used or {}, stop),
        lambda job: lifecycle.observe(job, end, config, stop),
        lambda job: lifecycle.settle(then(job), stop),
    ):
        job = await store.update_job(job_id, step)
    return job


async def run_job(store, job_id, used=None, end=SUCCESS, hours_ago=2, **fields):
    await enqueue(store, job_id, **fields)
    return await run_attempt(store, job_id, used, end, hours_ago)
