"""Will it run? Plans a job, places it in the simulator, and explains the answer."""

from orchestrator.check.checker import check_files, check_job
from orchestrator.check.placed_job import place_plan
from orchestrator.check.report import Report
from orchestrator.snapshots.reading import load_cluster, read_snapshot
from orchestrator.snapshots.scrubbing import scrub

__all__ = [
    "Report",
    "check_files",
    "check_job",
    "load_cluster",
    "place_plan",
    "read_snapshot",
    "scrub",
]
