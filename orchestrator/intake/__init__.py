"""What callers can do with jobs and queues. Routes only translate."""

from orchestrator.intake.cancelling import cancel_job, cancel_matching
from orchestrator.intake.checking import check_request
from orchestrator.intake.context import RequestContext
from orchestrator.intake.executor_logs import ExecutorLog, list_executors, require_executor
from orchestrator.intake.finding import find_jobs
from orchestrator.intake.inspecting import JobPlan, job_plan
from orchestrator.intake.priorities import set_priority
from orchestrator.intake.queues import list_queues, set_paused
from orchestrator.intake.releasing import release_job
from orchestrator.intake.rerunning import rerun_job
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
    "cancel_job",
    "cancel_matching",
    "check_request",
    "find_jobs",
    "job_plan",
    "list_executors",
    "list_queues",
    "release_job",
    "require_executor",
    "rerun_job",
    "set_paused",
    "set_priority",
    "submit_job",
    "sum_usage",
    "with_queue_position",
]
