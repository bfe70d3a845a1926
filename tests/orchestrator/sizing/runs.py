"""Short ways to make the runs that sizing reads."""

from datetime import timedelta

from orchestrator.sizing.history import History
from orchestrator.status import AttemptStatus, JobStatus
from orchestrator.usage import OutOfMemory, PodSize, RoleUsage, Sizing, Usage, Used
from tests.support.clocks import now


def size(heap, overhead=384, cores=1, **more):
    return PodSize(cores=cores, cpu_request=cores, heap_mib=heap, overhead_mib=overhead, **more)


def sizes(executor):
    return {"driver": size(512), "executor": executor}


def attempt(executor, state="succeeded", *, ran_out=None, days_ago=0, seconds=600, **used):
    """Return an attempt whose executors used little, unless `used` says otherwise."""
    little = {"peak_heap_mib": 300, "peak_non_heap_mib": 100, "peak_python_mib": 0}
    figures = None if used.get("unmeasured") else Used(**little | {"task_seconds": 500} | used)
    at = now() - timedelta(days=days_ago)
    return AttemptStatus(
        number=1,
        name="etl-1",
        namespace="default",
        state=state,
        created_at=at,
        started_at=at,
        out_of_memory=ran_out and OutOfMemory(role="executor", memory=ran_out),
        usage=Usage(
            driver=RoleUsage(requested=size(512), pod_seconds=seconds),
            executor=RoleUsage(requested=executor, pod_seconds=2 * seconds, used=figures),
        ),
    )


def run(*attempts, sizing=None):
    fixed = {"id": "j1", "number": 1, "name": "etl", "queue": "default", "priority": 0}
    state = attempts[-1].state
    return JobStatus(**fixed, state=state, submitted_at=now(), attempts=attempts, sizing=sizing)


def auto(written, current, **more):
    return Sizing(written=sizes(written), current=sizes(current), **more)


def history(*oldest_first):
    return History(oldest_first[::-1], now())
