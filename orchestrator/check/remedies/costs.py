"""Says what a change of size costs a job, in Spark's terms."""

from collections.abc import Iterator

from orchestrator.check.formatting import format_amount, format_count
from orchestrator.plan import Plan
from orchestrator.plan.sizing import Size, task_cpus
from orchestrator.spec.fields import ROLES, RoleName
from simulator.quantity import to_millis


def costs(before: Plan, after: Plan) -> Iterator[str]:
    """Yield a sentence on each thing that the job has less of, or pays more for."""
    slots, new_slots = (plan.instances * _tasks_at_once(plan) for plan in (before, after))
    if new_slots < slots:
        yield (
            f"Task slots fall from {slots:,} to {new_slots:,}, on "
            f"{format_count(after.instances, 'executor')}, so a stage can take "
            f"{_longer(slots / new_slots)}."
        )
    if after.min_instances < min(before.min_instances, after.instances):
        least = after.min_instances * _tasks_at_once(after)
        yield (
            f"The job may then start with {format_count(least, 'task slot')} rather than "
            f"{before.min_instances * _tasks_at_once(before):,}, and is slower until the rest join."
        )
    yield from _heap(before, after)
    for role in ROLES:
        yield from _rest_of_pod(role, before.role(role).size, after.role(role).size)


def _heap(before: Plan, after: Plan) -> Iterator[str]:
    if after.executor.size.heap_mib < before.executor.size.heap_mib:
        old, new = (it.executor.size.heap_mib / _tasks_at_once(it) for it in (before, after))
        if new < old:
            yield (
                f"Heap for each task falls {_from_to(old, new)}, so tasks may spill to disk more, "
                "or run out of memory."
            )
        else:
            yield f"Each task still has {_memory(new)} of heap, but less data can be cached."
    old, new = (it.driver.size.heap_mib for it in (before, after))
    if new < old:
        yield (
            f"The driver's heap falls {_from_to(old, new)}, so a large collect or broadcast may "
            "run out of memory."
        )


def _rest_of_pod(role: RoleName, old: Size, new: Size) -> Iterator[str]:
    whose = "The driver's" if role == "driver" else "An executor's"
    if new.memory_mib > old.memory_mib:
        yield f"{whose} pod grows {_from_to(old.memory_mib, new.memory_mib)} of memory."
    # Where the heap is smaller, an overhead that follows from it needs no sentence of its own.
    is_implied = new.heap_mib < old.heap_mib and old.overhead_factor is not None
    outside = [
        it.off_heap_mib + it.pyspark_mib + it.overhead_mib * (not is_implied) for it in (old, new)
    ]
    if outside[1] < outside[0]:
        yield (
            f"{whose} memory outside the heap falls by {_memory(outside[0] - outside[1])}, so "
            "Python or native code may run out of memory, which kills the pod."
        )
    request, new_request = (to_millis(it.cpu_request) for it in (old, new))
    cpu, new_cpu = (format_amount("cpu", it) for it in (request, new_request))
    if new_request < request and (role == "driver" or new.cores == old.cores):
        work = "planning and scheduling are" if role == "driver" else "the same tasks are"
        yield f"{whose} cpu falls from {cpu} to {new_cpu}, so {work} slower on a busy node."
    elif new_request > request:
        yield f"{whose} pod grows from {cpu} to {new_cpu} cpu."
    if new.cpu_limit and new.cpu_limit != old.cpu_limit:
        yield f"{whose} pod is throttled at {format_amount('cpu', to_millis(new.cpu_limit))} cpu."


def _tasks_at_once(plan: Plan) -> int:
    """Count the tasks that one executor runs at once."""
    return max(int(plan.executor.size.cores // task_cpus(plan.conf)), 1)


def _longer(factor: float) -> str:
    if factor < 1.5:
        return f"up to {max(factor - 1, 0.01):.0%} longer"
    return f"up to {round(factor, 1):g} times as long"


def _from_to(old_mib: float, new_mib: float) -> str:
    return f"from {_memory(old_mib)} to {_memory(new_mib)}"


def _memory(mib: float) -> str:
    return format_amount("memory", int(mib * 2**20 * 1000))
