"""Ways to make a job smaller, each with steps from the mildest to the most drastic."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.outcome import Outcome
from orchestrator.check.remedies.ways import Harm, Way
from orchestrator.plan.sizing import task_cpus
from orchestrator.spec.fields import RoleName
from orchestrator.spec.parsers.values import MAX_EXECUTORS
from orchestrator.spec.spark_conf import DYNAMIC, FIELD_BY_KEY, INSTANCES, K8S, field_value
from simulator import Verdict
from simulator.quantity import format_quantity, to_millis

_MIN_HEAP_MIB = 512
_MIN_EXTRA_MIB = 384


def set_conf(placed: PlacedJob, key: str, value: Any) -> list[Edit]:
    """Set a Spark property wherever the job has it now: in `sparkConf`, in its field, or both."""
    in_conf = key in placed.job.spark_conf or key not in FIELD_BY_KEY
    step = [Edit("job", ("sparkConf", key), str(value))] if in_conf else []
    if key in FIELD_BY_KEY and (not in_conf or field_value(placed.job, key) is not None):
        step.append(Edit("job", tuple(map(to_camel, FIELD_BY_KEY[key])), value))
    return step


def set_cpu_limit(placed: PlacedJob, role: RoleName, cpu: str) -> list[Edit]:
    return set_conf(placed, f"{K8S}.{role}.limit.cores", cpu)


def smaller(placed: PlacedJob, role: RoleName, resource: str, *, limit: bool = False) -> list[Way]:
    """List the ways for a role to request less of a resource. `limit` lowers its cpu limit too."""
    if resource == "memory":
        ways = _less_memory(placed, role)
    elif resource == "cpu":
        ways = _less_cpu(placed, role, limit)
    else:
        ways = _fewer_gpus(placed, role, resource)
    return list(filter(None, ways))


def making_room(
    placed: PlacedJob, role: RoleName, resource: str, *, limit: bool = False
) -> list[Way]:
    """List the ways to shrink a role's pod. For an executor, a smaller driver may do too."""
    roles: list[RoleName] = ["executor", "driver"] if role == "executor" else ["driver"]
    return [way for each in roles for way in smaller(placed, each, resource, limit=limit)]


def fewer_executors(placed: PlacedJob) -> Way:
    """Lower the minimum of executors or, for a `partial` job, ask for only those with a place."""
    if placed.verdict is Verdict.PARTIAL:
        return Way(Harm.CUT, [_start_with(placed, placed.executors_after_scale_up)])
    current = placed.plan.min_instances
    counts = range(current - 1, _least(placed, current) - 1, -1)
    if placed.job.written_as == "SparkApplication":  # It has no minimum of its own.
        return Way(Harm.CUT, [_start_with(placed, count) for count in counts])
    return Way(Harm.CUT, [[Edit("job", ("executor", "minInstances"), n)] for n in counts])


def fewer_at_start(placed: PlacedJob) -> Way:
    """Lower the number of executors that the job asks for, and its minimum with it."""
    counts = (*range(1, 500), *range(500, MAX_EXECUTORS, 10))
    return _lower(placed, placed.plan.instances, counts, lambda n: _start_with(placed, n))


def _start_with(placed: PlacedJob, count: int) -> list[Edit]:
    keys = (INSTANCES, f"{DYNAMIC}.initialExecutors", f"{DYNAMIC}.minExecutors")
    too_high = (key for key in keys if int(placed.plan.conf.get(key, 0)) > count)
    edits = [edit for key in too_high for edit in set_conf(placed, key, count)]
    if (placed.job.executor.min_instances or 0) > count:
        edits.append(Edit("job", ("executor", "minInstances"), count))
    return edits


def _less_memory(placed: PlacedJob, role: RoleName) -> Iterator[Way]:
    size = placed.plan.role(role).size
    parts = [
        (size.heap_mib, f"spark.{role}.memory", _MIN_HEAP_MIB),
        (size.off_heap_mib, "spark.memory.offHeap.size", _MIN_EXTRA_MIB),
        (size.pyspark_mib, "spark.executor.pyspark.memory", _MIN_EXTRA_MIB),
    ]
    if (overhead := f"spark.{role}.memoryOverhead") in placed.plan.conf:
        parts.append((size.overhead_mib, overhead, _MIN_EXTRA_MIB))

    def less(current: int, key: str, least: int) -> Way:
        def step(mib: int) -> list[Edit]:
            return set_conf(placed, key, f"{mib}m" if mib % 1024 else f"{mib // 1024}g")

        round_sizes = (*range(least, 4096, 128), *range(4096, min(current, 2**22), 1024))
        return _lower(placed, current, round_sizes, step)

    return (less(*part) for part in sorted(parts, reverse=True))


def _less_cpu(placed: PlacedJob, role: RoleName, limit: bool) -> Iterator[Way]:
    size, request_key = placed.plan.role(role).size, f"{K8S}.{role}.request.cores"
    request = to_millis(size.cpu_request)

    def step(key: str, value: int | str) -> list[Edit]:
        return set_conf(placed, key, value) + (
            set_cpu_limit(placed, role, str(value)) if limit else []
        )

    if limit and (not size.cpu_limit or to_millis(size.cpu_limit) > request):
        yield Way(Harm.CORRECTION, [set_cpu_limit(placed, role, size.cpu_request)])
    if request_key not in placed.plan.conf:
        least = math.ceil(task_cpus(placed.plan.conf))
        counts = range(least if role == "executor" else 1, min(size.cores, 1024))
        yield _lower(placed, size.cores, counts, lambda n: step(f"spark.{role}.cores", n))
    millis = (*range(100, 4000, 100), *range(4000, min(request, 1_024_000), 500))
    yield _lower(placed, request, millis, lambda n: step(request_key, format_quantity("cpu", n)))


def _fewer_gpus(placed: PlacedJob, role: RoleName, resource: str) -> Iterator[Way]:
    key = f"spark.{role}.resource.gpu.amount"
    limits = (each["resources"].get("limits", {}) for each in _sized_containers(placed, role))
    current = max((to_millis(each.get(resource, 0)) // 1000 for each in limits), default=0)
    in_conf = key in placed.job.spark_conf

    def step(count: int) -> list[Edit]:
        edits = set_conf(placed, key, count) if in_conf else []
        if not in_conf or placed.job.role(role).gpu:
            edits.append(Edit("job", (role, "gpu"), {"name": resource, "quantity": count}))
        return edits

    if resource.endswith("/gpu"):
        note = f"Each {role} then has fewer than its {current} GPUs, so work on them takes longer."
        yield _lower(placed, current, range(1, min(current, 64)), step, note)


def _sized_containers(placed: PlacedJob, role: RoleName) -> Iterator[Any]:
    return (each for each in placed.pods[role]["spec"]["containers"] if "resources" in each)


def _lower(
    placed: PlacedJob,
    current: int,
    values: Iterable[int],
    step: Callable[[int], list[Edit]],
    note: str = "",
) -> Way:
    """Return a way with a step for each value below `current`, the largest first."""
    least = _least(placed, current)
    lower = sorted((value for value in values if least <= value < current), reverse=True)
    trims = sum(4 * value >= 3 * current for value in lower)
    return Way(Harm.CUT, list(map(step, lower)), note, trims)


def _least(placed: PlacedJob, current: int) -> int:
    """Return how low an amount may go: to half for a job that will run anyway, later or in part."""
    return math.ceil(current / 2) if Outcome.of(placed).will_run else 1
