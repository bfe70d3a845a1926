"""Tells which memory ran out, from a driver's error or from the pods that died."""

from __future__ import annotations

import re

from orchestrator.diagnosis.pod_causes import explain_oom_kill
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.errors import Reason
from orchestrator.usage import OutOfMemory, Role

FULL_HEAP = "java.lang.OutOfMemoryError"
FULL_HEAP_STATUS = 52  # Spark exits with it at once, often before Python can print a traceback.
EXITED_WHEN_FULL_STATUS = 3  # The JVM's own, under `-XX:+ExitOnOutOfMemoryError`.
LOST_THREAD = Reason(
    "out_of_memory",
    "One of the driver's threads ran out of heap and died, and Spark may wait for it for ever.",
    "If the job makes no progress, cancel it, and raise `driver.memory` or set `sizing: auto`.",
)

# The JVM throws the same error for these, and a larger heap cures none of them.
_NOT_THE_HEAP = re.compile("Metaspace|class space|native thread|exceeds VM limit")
_SPARKS_OWN = re.compile("SparkOutOfMemoryError|Not enough memory to build and broadcast")
_PYTHONS = re.compile(r"[\w.]*MemoryError\b")
_ON_AN_EXECUTOR = re.compile(r"executor \d+\)")
_EXITED_FULL = re.compile(rf"exited with (exit )?code {FULL_HEAP_STATUS}\b")
_IN_A_WORKER = re.compile("PythonException|Python worker")


def is_memory_error(error: str) -> bool:
    return FULL_HEAP in error or bool(_SPARKS_OWN.search(error))


def is_full_heap(error: str) -> bool:
    return is_memory_error(error) and not _NOT_THE_HEAP.search(error)


def shortage_in_error(error: str, before: str, after: str) -> OutOfMemory | None:
    """Return the memory that a driver's last error says ran out, given the output around it."""
    if is_memory_error(error):
        role: Role = "executor" if _ON_AN_EXECUTOR.search(error) else "driver"
        return OutOfMemory(role=role, memory="heap") if is_full_heap(error) else None
    if _PYTHONS.match(error) and _IN_A_WORKER.search(before):
        return OutOfMemory(role="executor", memory="python")
    if "ExecutorLostFailure" in error:  # Spark quotes the executor's status, over several lines.
        if "termination reason: OOMKilled" in after:
            return OutOfMemory(role="executor", memory="overhead")
        if _EXITED_FULL.search(error + after):
            return OutOfMemory(role="executor", memory="heap")
    return None


def remedy_for(shortage: OutOfMemory | None) -> str:
    if shortage is None:
        return "This limit of the JVM's is not its heap, so more memory won't help. Mend the job."
    if shortage.memory == "python":
        return (
            "A Python worker was refused memory: raise `spark.executor.pyspark.memory`, which an "
            "executor's tasks share, or else have each task hold less."
        )
    if shortage.memory == "overhead":
        return f"A pod was OOMKilled: raise `{shortage.role}.memoryOverhead`."
    return f"The heap is full: raise `{shortage.role}.memory`."


def shortage_of_pod(pod: PodView) -> OutOfMemory | None:
    """Return the memory that a pod's status says ran out."""
    role: Role = "driver" if pod.role == "driver" else "executor"
    if pod.is_oom_killed:
        return OutOfMemory(role=role, memory="overhead")
    is_heap = role == "executor" and pod.ended and pod.ended.exit_code == FULL_HEAP_STATUS
    return OutOfMemory(role=role, memory="heap") if is_heap else None


def explain_shortage(pod: PodView) -> Reason:
    """Explain a pod for which `shortage_of_pod` has an answer."""
    if pod.is_oom_killed:
        return explain_oom_kill(pod)
    message = f"An executor ran out of heap, and exited with status {FULL_HEAP_STATUS}."
    return Reason("out_of_memory", message, remedy_for(shortage_of_pod(pod)))
