"""Reads a workload, replays it under the platform's config, and reports what happened."""

from orchestrator.workloads.page import page
from orchestrator.workloads.planning import run_workload
from orchestrator.workloads.reading import Workload, read_workload
from orchestrator.workloads.summary import all_had_a_place, to_json, to_text

__all__ = [
    "Workload",
    "all_had_a_place",
    "page",
    "read_workload",
    "run_workload",
    "to_json",
    "to_text",
]
