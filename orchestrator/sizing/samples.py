"""Reads what a driver's REST API says of its executors and its stages, and sums it up.

The job's author controls what that port serves, so every figure is checked and bounded.
"""

from __future__ import annotations

import contextlib
import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from orchestrator.api_model import ApiModel
from orchestrator.usage import Role, Used

_MIB = 2**20
_Amount = Annotated[int, Field(lt=2**63)]
_Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_PACKED_STAGE = struct.Struct("qqdddq")  # Its two ids, and its `_Work`.


class _Application(ApiModel):
    # With the length in the pattern, it would compile to 19 MB.
    id: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=200)]


class _Executor(ApiModel):
    id: str
    total_tasks: _Amount = 0
    peak_memory_metrics: dict[str, _Amount] = {}


class _Stage(ApiModel):
    stage_id: _Id
    attempt_id: _Id = 0
    executor_cpu_time: _Amount = 0  # In nanoseconds. The other times are in milliseconds.
    executor_run_time: _Amount = 0
    jvm_gc_time: _Amount = 0
    disk_bytes_spilled: _Amount = 0


class _Gauge(ApiModel):
    value: object = None


class _Metrics(ApiModel):
    gauges: dict[str, _Gauge] = {}


_APPLICATIONS = TypeAdapter(Annotated[list[_Application], Field(min_length=1)])
_EXECUTORS, _STAGES = TypeAdapter(list[_Executor]), TypeAdapter(list[_Stage])


class Sample(NamedTuple):
    """The bodies of Spark's answers. The last two are empty if Spark did not give them."""

    executors: bytes
    stages: bytes
    driver_metrics: bytes


def application_id(body: bytes) -> str:
    """Return the id in the answer to `/api/v1/applications`, or raise ValueError."""
    return _APPLICATIONS.validate_json(body)[0].id


class _Work(NamedTuple):
    """The sums in `Used`."""

    cpu_seconds: float = 0
    task_seconds: float = 0
    gc_seconds: float = 0
    spilled_mib: int = 0


@dataclass(frozen=True)
class Tally:
    """What the samples so far add up to. Spark forgets old stages and executors, and this won't."""

    used: Mapping[Role, Used] = field(default_factory=dict)
    packed_stages: bytes = b""  # Those of the last sample, of which Spark lists up to a thousand.
    forgotten: _Work = field(default_factory=_Work)  # The sums of the stages before those.

    def add(self, sample: Sample) -> Tally:
        """Return the tally with a sample added, or raise ValueError if it is not Spark's."""
        executors = _EXECUTORS.validate_json(sample.executors)
        earlier = {it[:2]: _Work(*it[2:]) for it in _PACKED_STAGE.iter_unpack(self.packed_stages)}
        stages = _work_by_stage(sample.stages) if sample.stages else earlier
        gone = (work for key, work in earlier.items() if key not in stages)
        forgotten = _summed([self.forgotten, *gone])
        work = Used(**_summed([forgotten, *stages.values()])._asdict())
        drivers = [it for it in executors if it.id == "driver"]
        others = [it for it in executors if it.id != "driver"]
        found: dict[Role, list[Used]] = {
            "driver": [*map(_driver_peaks, drivers), _from_gauges(sample.driver_metrics)]
        }
        if any(it.peak_memory_metrics.get("JVMHeapMemory") for it in others):
            found["executor"] = [*map(_peaks, others), work]
        elif any(it.total_tasks for it in drivers):  # In local mode, tasks run in the driver.
            found["driver"].append(work)
        elif work.task_seconds:
            found["executor"] = [work]
        used = {role: highest([self.used.get(role, Used()), *found[role]]) for role in found}
        packed = b"".join(_PACKED_STAGE.pack(*key, *each) for key, each in stages.items())
        return Tally({**self.used, **used}, packed, forgotten)


def highest(measurements: Sequence[Used]) -> Used:
    """Return the highest of each figure. Within an attempt, none of them ever falls."""
    columns = {name: [getattr(it, name) for it in measurements] for name in Used.model_fields}
    return Used.model_validate(
        {
            name: max((it for it in values if it is not None), default=None)
            for name, values in columns.items()
        }
    )


def _work_by_stage(body: bytes) -> dict[tuple[int, int], _Work]:
    return {(it.stage_id, it.attempt_id): _work(it) for it in _STAGES.validate_json(body)}


def _work(stage: _Stage) -> _Work:
    return _Work(
        cpu_seconds=max(0, stage.executor_cpu_time) / 1e9,
        task_seconds=max(0, stage.executor_run_time) / 1e3,
        gc_seconds=max(0, stage.jvm_gc_time) / 1e3,
        spilled_mib=_mib(stage.disk_bytes_spilled),
    )


def _summed(works: Sequence[_Work]) -> _Work:
    return _Work._make(round(sum(column), 3) for column in zip(*works, strict=True))


def _peaks(executor: _Executor) -> Used:
    def peak(*names: str) -> int:
        return _mib(sum(executor.peak_memory_metrics.get(name, 0) for name in names))

    heap, non_heap = peak("JVMHeapMemory"), peak("JVMOffHeapMemory", "DirectPoolMemory")
    off_heap, jvm = peak("OffHeapUnifiedMemory"), peak("ProcessTreeJVMRSSMemory")
    python = peak("ProcessTreePythonRSSMemory", "ProcessTreeOtherRSSMemory")
    return Used(
        peak_heap_mib=heap,
        peak_unified_mib=peak("OnHeapUnifiedMemory"),
        peak_non_heap_mib=non_heap,
        peak_off_heap_mib=off_heap,
        peak_python_mib=python if jvm else None,  # Spark gives zeros if it can't list processes.
        peak_total_mib=jvm + python if jvm else heap + non_heap + off_heap,
    )


def _driver_peaks(driver: _Executor) -> Used:
    gc_seconds = max(0, driver.peak_memory_metrics.get("TotalGCTime", 0)) / 1e3
    return _peaks(driver).model_copy(update={"gc_seconds": gc_seconds})


def _from_gauges(body: bytes) -> Used:
    """Read the driver's JVM as it is now. A job may have turned these gauges off."""
    gauges: Mapping[str, _Gauge] = {}
    with contextlib.suppress(ValidationError):
        gauges = _Metrics.model_validate_json(body).gauges

    def total(*suffixes: str) -> int:
        return sum(_amounts(it.value for name, it in gauges.items() if name.endswith(suffixes)))

    heap, non_heap = total(".jvm.heap.used"), total(".jvm.non-heap.used", ".jvm.direct.used")
    return Used(
        peak_heap_mib=_mib(heap),
        peak_retained_mib=_mib(heap - total("Eden-Space.used")) if heap else None,
        peak_non_heap_mib=_mib(non_heap),
        peak_total_mib=_mib(heap + non_heap),
        cpu_seconds=round(total(".jvmCpuTime") / 1e9, 3),
    )


def _amounts(values: Iterable[object]) -> Iterable[int]:
    return (it for it in values if isinstance(it, int) and 0 <= it < 2**63)


def _mib(size: int) -> int:
    return math.ceil(max(0, size) / _MIB)
