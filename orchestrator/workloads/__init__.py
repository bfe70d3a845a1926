"""Reads a workload, replays it under the platform's config, and reports what happened."""

from orchestrator.workloads.page import to_html
from orchestrator.workloads.planning import run_workload
from orchestrator.workloads.reading import Workload, read_workload
from orchestrator.workloads.schedule_summary import ScheduleSummary
from orchestrator.workloads.snapshots import load_snapshots
from orchestrator.workloads.summary import all_were_placed, to_json, to_text
from orchestrator.workloads.window import WindowFlags

__all__ = [
    "ScheduleSummary",
    "WindowFlags",
    "Workload",
    "all_were_placed",
    "load_snapshots",
    "read_workload",
    "run_workload",
    "to_html",
    "to_json",
    "to_text",
]
