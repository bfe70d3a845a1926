"""Will it run? Plans a job, places it in the simulator, and explains the answer."""

from orchestrator.check.checker import check_files, check_job
from orchestrator.check.new_nodes import NewNodes
from orchestrator.check.placed_job import place_plan
from orchestrator.check.report import Report
from orchestrator.plan import Attempt, Plan, make_plan, predict_pod
from orchestrator.snapshots.reading import load_cluster, read_snapshot
from orchestrator.snapshots.scrubbing import scrub
from simulator import Verdict

__all__ = [
    "Attempt",
    "NewNodes",
    "Plan",
    "Report",
    "Verdict",
    "check_files",
    "check_job",
    "load_cluster",
    "make_plan",
    "place_plan",
    "predict_pod",
    "read_snapshot",
    "scrub",
]
