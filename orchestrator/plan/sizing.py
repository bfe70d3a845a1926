"""Spark's own arithmetic for the size of a pod."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from orchestrator.errors import Fault
from orchestrator.spec.fields import RoleName
from orchestrator.spec.job import JobType
from orchestrator.spec.spark_conf import K8S

_MIN_OVERHEAD_MIB = 384
_RESERVED_BYTES = 300 * 2**20


@dataclass(frozen=True)
class Size:
    cores: int
    cpu_request: str
    cpu_limit: str | None
    heap_mib: int
    overhead_mib: int
    overhead_factor: float | None  # None unless the factor decided the overhead.
    off_heap_mib: int
    pyspark_mib: int

    @property
    def memory_mib(self) -> int:
        return self.heap_mib + self.overhead_mib + self.off_heap_mib + self.pyspark_mib

    @property
    def memory_sum(self) -> str:
        """Spell out the total, which is rarely the figure that the user wrote."""
        share = f" ({self.overhead_factor:g} of the heap)" if self.overhead_factor else ""
        parts = [f"{self.heap_mib}Mi heap", f"{self.overhead_mib}Mi overhead{share}"]
        parts += [f"{self.off_heap_mib}Mi off-heap"] if self.off_heap_mib else []
        parts += [f"{self.pyspark_mib}Mi for Python"] if self.pyspark_mib else []
        return f"{' + '.join(parts)} = {self.memory_mib}Mi"


def release(spark_version: str) -> tuple[int, int]:
    """Return the major and minor numbers of a Spark version."""
    major, minor, *_ = spark_version.replace("-", ".").replace("+", ".").split(".")
    return int(major), int(minor)


def default_overhead_factor(language: JobType) -> str:
    return "0.4" if language in ("Python", "R") else "0.1"


def size_of(role: RoleName, conf: Mapping[str, str], language: JobType, version: str) -> Size:
    """Work out a role's pod size from a plan's conf, in which all sizes are in MiB."""

    def mebibytes(key: str, default: int = 0) -> int:
        return int(conf[key].removesuffix("m")) if key in conf else default

    heap = mebibytes(f"spark.{role}.memory")
    shared_factor = conf.get(f"{K8S}.memoryOverheadFactor", default_overhead_factor(language))
    factor = float(conf.get(f"spark.{role}.memoryOverheadFactor", shared_factor))
    least = _MIN_OVERHEAD_MIB
    if release(version) >= (4, 0):
        least = mebibytes(f"spark.{role}.minMemoryOverhead", least)
    is_fixed = f"spark.{role}.memoryOverhead" in conf
    by_factor = int(factor * heap)  # In floating point and truncated, exactly as Spark does it.
    has_off_heap = role == "executor" and conf.get("spark.memory.offHeap.enabled") == "true"
    has_python = role == "executor" and language == "Python"
    return Size(
        cores=int(conf[f"spark.{role}.cores"]),
        cpu_request=conf.get(f"{K8S}.{role}.request.cores", conf[f"spark.{role}.cores"]),
        cpu_limit=conf.get(f"{K8S}.{role}.limit.cores"),
        heap_mib=heap,
        overhead_mib=mebibytes(f"spark.{role}.memoryOverhead", max(by_factor, least)),
        overhead_factor=None if is_fixed or by_factor < least else factor,
        off_heap_mib=mebibytes("spark.memory.offHeap.size") if has_off_heap else 0,
        pyspark_mib=mebibytes("spark.executor.pyspark.memory") if has_python else 0,
    )


def task_cpus(conf: Mapping[str, str]) -> float:
    """Return the cores that one task takes. A value that is no positive number counts as 1."""
    given = conf.get("spark.task.cpus", "").strip()
    return (float(given) or 1) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", given) else 1


def gpu_in_conf(role: RoleName, conf: Mapping[str, str]) -> dict[str, str]:
    amount = conf.get(f"spark.{role}.resource.gpu.amount", "0")
    vendor = conf.get(f"spark.{role}.resource.gpu.vendor")
    return {f"{vendor}/gpu": amount} if vendor and amount != "0" else {}


def _least_heap_mib(role: RoleName, conf: Mapping[str, str]) -> int:
    """Return one and a half times the memory that Spark reserves, which tests' keys may lower."""
    if role == "driver" and "spark.testing.memory" in conf:  # Spark checks that, and not the heap.
        return 1
    reserved = 0 if "spark.testing" in conf else _RESERVED_BYTES
    if re.fullmatch("[0-9]{1,18}", given := conf.get("spark.testing.reservedMemory", "").strip()):
        reserved = int(given)
    return max(1, math.ceil(reserved * 1.5 / 2**20))


def size_faults(role: RoleName, size: Size, conf: Mapping[str, str]) -> Iterator[Fault]:
    """Yield the faults in sizes that Spark would report only after its pod has started."""
    if size.heap_mib < (least := _least_heap_mib(role, conf)):
        problem = f"Spark needs a heap of {least} MiB, and this is {size.heap_mib} MiB."
        fix = f"Use {1 << least.bit_length()}m or more. A bare number is MiB."
        yield Fault((role, "memory"), problem, fix)
    if role == "executor":
        if conf.get("spark.memory.offHeap.enabled") == "true" and not size.off_heap_mib:
            path = ("sparkConf", "spark.memory.offHeap.size")
            yield Fault(path, "Off-heap is on, with under 1 MiB.", "Give a size, such as 1g.")
        if (task := conf.get("spark.task.cpus", "1")).isdecimal() and float(task) > size.cores:
            problem = f"A task needs {task} cores, and an executor has {size.cores}."
            yield Fault(("sparkConf", "spark.task.cpus"), problem, "Raise `executor.cores`.")
    amount, vendor = (f"spark.{role}.resource.gpu.{part}" for part in ("amount", "vendor"))
    if vendor in conf and amount not in conf:
        yield Fault(("sparkConf", vendor), "A GPU vendor needs an amount.", f"Add `{amount}`.")
    if conf.get(amount, "0") != "0" and vendor not in conf:
        fix = f"Add `{vendor}: nvidia.com`."
        yield Fault(("sparkConf", amount), "A GPU amount needs a vendor.", fix)
