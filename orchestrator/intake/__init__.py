"""What callers can do with jobs, queues, clusters and schedules. Routes only translate."""

from orchestrator.intake.backfilling import backfill, run_now
from orchestrator.intake.cancelling import cancel_job, cancel_matching
from orchestrator.intake.checking import check_request
from orchestrator.intake.clusters import list_clusters, require_target, set_cluster_state
from orchestrator.intake.context import RequestContext
from orchestrator.intake.executor_logs import ExecutorLog, list_executors, require_executor
from orchestrator.intake.finding import find_jobs
from orchestrator.intake.inspecting import JobPlan, job_plan
from orchestrator.intake.priorities import set_priority
from orchestrator.intake.queues import list_queues, set_paused
from orchestrator.intake.releasing import release_job
from orchestrator.intake.rerunning import rerun_job
from orchestrator.intake.retrying import submit_under_key
from orchestrator.intake.schedules import (
    apply_schedule,
    delete_schedule,
    describe_schedules,
    set_schedule_paused,
    slot_as_seen_by,
)
from orchestrator.intake.sizing import advise_job
from orchestrator.intake.submitting import Accepted, submit_job
from orchestrator.intake.usage import sum_usage
from orchestrator.intake.waiting import with_queue_position

__all__ = [
    "Accepted",
    "ExecutorLog",
    "JobPlan",
    "RequestContext",
    "advise_job",
    "apply_schedule",
    "backfill",
    "cancel_job",
    "cancel_matching",
    "check_request",
    "delete_schedule",
    "describe_schedules",
    "find_jobs",
    "job_plan",
    "list_clusters",
    "list_executors",
    "list_queues",
    "release_job",
    "require_executor",
    "require_target",
    "rerun_job",
    "run_now",
    "set_cluster_state",
    "set_paused",
    "set_priority",
    "set_schedule_paused",
    "slot_as_seen_by",
    "submit_job",
    "submit_under_key",
    "sum_usage",
    "with_queue_position",
]
