"""Ways to make a job smaller. Each is a ladder of changes, from the mildest to the most drastic."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.check.changes import Change
from orchestrator.check.trial import Trial
from orchestrator.spec.fields import RoleName
from orchestrator.spec.layer_checks import field_value
from orchestrator.spec.spark_conf import DYNAMIC, FIELD_BY_KEY, INSTANCES, K8S
from simulator import Verdict
from simulator.quantity import format_quantity, to_millis

Rung = list[Change]
Ladder = list[Rung]

_LEAST_HEAP_MIB = 512
_LEAST_EXTRA_MIB = 384


def set_conf(trial: Trial, key: str, value: Any) -> Rung:
    """Set a Spark setting in the job, where the job has it now, or else in its field."""
    in_conf = key in trial.job.spark_conf or key not in FIELD_BY_KEY
    rung = [Change("job", ("sparkConf", key), str(value))] if in_conf else []
    if key in FIELD_BY_KEY and (not in_conf or field_value(trial.job, key) is not None):
        rung.append(Change("job", tuple(map(to_camel, FIELD_BY_KEY[key])), value))
    return rung


def set_cpu_limit(trial: Trial, role: RoleName, cpu: str) -> Rung:
    return set_conf(trial, f"{K8S}.{role}.limit.cores", cpu)


def smaller(trial: Trial, role: RoleName, resource: str, *, limit: bool = False) -> list[Ladder]:
    """Alternative ways for a role to ask for less of a resource."""
    if resource == "memory":
        ladders = _less_memory(trial, role)
    elif resource == "cpu":
        ladders = _less_cpu(trial, role, limit)
    else:
        ladders = _fewer_gpus(trial, role, resource)
    return [ladder for ladder in ladders if ladder]


def fewer_executors(trial: Trial) -> Ladder:
    plan = trial.plan
    if trial.verdict is Verdict.PARTIAL:
        return [_start_with(trial, trial.placement.placed)]
    counts = range(plan.min_instances - 1, 0, -1)
    if trial.job.written_as == "SparkApplication":  # It has no minimum of its own.
        return [_start_with(trial, count) for count in counts]
    return [[Change("job", ("executor", "minInstances"), count)] for count in counts]


def _start_with(trial: Trial, count: int) -> Rung:
    keys = (INSTANCES, f"{DYNAMIC}.initialExecutors", f"{DYNAMIC}.minExecutors")
    too_high = (key for key in keys if int(trial.plan.conf.get(key, 0)) > count)
    return [change for key in too_high for change in set_conf(trial, key, count)]


def _less_memory(trial: Trial, role: RoleName) -> Iterator[Ladder]:
    size = trial.plan.role(role).size
    parts = [
        (size.heap_mib, f"spark.{role}.memory", _LEAST_HEAP_MIB),
        (size.off_heap_mib, "spark.memory.offHeap.size", _LEAST_EXTRA_MIB),
        (size.pyspark_mib, "spark.executor.pyspark.memory", _LEAST_EXTRA_MIB),
    ]
    if (overhead := f"spark.{role}.memoryOverhead") in trial.plan.conf:
        parts.append((size.overhead_mib, overhead, _LEAST_EXTRA_MIB))
    for current, key, least in sorted(parts, reverse=True):
        round_sizes = (*range(least, 4096, 128), *range(4096, min(current, 2**22), 1024))
        yield [
            set_conf(trial, key, f"{mib}m" if mib % 1024 else f"{mib // 1024}g")
            for mib in _below(trial, current, round_sizes)
        ]


def _less_cpu(trial: Trial, role: RoleName, limit: bool) -> Iterator[Ladder]:
    size, request_key = trial.plan.role(role).size, f"{K8S}.{role}.request.cores"
    request = to_millis(size.cpu_request)

    def rung(key: str, value: int | str) -> Rung:
        return set_conf(trial, key, value) + (
            set_cpu_limit(trial, role, str(value)) if limit else []
        )

    if limit:
        yield [set_cpu_limit(trial, role, size.cpu_request)]
    if request_key not in trial.plan.conf:
        least = math.ceil(float(trial.plan.conf.get("spark.task.cpus", 1)))
        counts = range(least if role == "executor" else 1, min(size.cores, 1024))
        yield [rung(f"spark.{role}.cores", n) for n in _below(trial, size.cores, counts)]
    millis = (*range(100, 4000, 100), *range(4000, min(request, 1_024_000), 500))
    yield [rung(request_key, format_quantity("cpu", n)) for n in _below(trial, request, millis)]


def _fewer_gpus(trial: Trial, role: RoleName, resource: str) -> Iterator[Ladder]:
    key = f"spark.{role}.resource.gpu.amount"
    limits = (each["resources"].get("limits", {}) for each in _sized_containers(trial, role))
    current = max((to_millis(each.get(resource, 0)) // 1000 for each in limits), default=0)
    in_conf = key in trial.job.spark_conf

    def rung(count: int) -> Rung:
        changes = set_conf(trial, key, count) if in_conf else []
        if not in_conf or trial.job.role(role).gpu:
            changes.append(Change("job", (role, "gpu"), {"name": resource, "quantity": count}))
        return changes

    if resource.endswith("/gpu"):
        yield [rung(count) for count in _below(trial, current, range(1, min(current, 64)))]


def _sized_containers(trial: Trial, role: RoleName) -> Iterator[Any]:
    return (each for each in trial.pods[role]["spec"]["containers"] if "resources" in each)


def _below(trial: Trial, current: int, values: Iterable[int]) -> list[int]:
    """Largest first. A job that can run as it is, if later, is not asked to lose over half."""
    least = 0 if trial.verdict in (Verdict.NEVER, Verdict.UNKNOWN) else current / 2
    return sorted((value for value in values if least <= value < current), reverse=True)
