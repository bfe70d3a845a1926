"""Reads a workload, replays it under the platform's config, and reports what happened."""

from orchestrator.replay.page import page
from orchestrator.replay.planning import run_workload
from orchestrator.replay.summary import all_had_a_place, to_json, to_text
from orchestrator.replay.workload import Workload, read_workload

__all__ = [
    "Workload",
    "all_had_a_place",
    "page",
    "read_workload",
    "run_workload",
    "to_json",
    "to_text",
]
