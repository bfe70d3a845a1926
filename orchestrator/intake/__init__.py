"""What callers can do with jobs and queues. Routes only translate."""

from orchestrator.intake.cancelling import cancel_job, cancel_matching
from orchestrator.intake.checking import check_request
from orchestrator.intake.context import RequestContext
from orchestrator.intake.finding import find_jobs
from orchestrator.intake.inspecting import JobPlan, job_plan
from orchestrator.intake.priorities import set_priority
from orchestrator.intake.queues import list_queues, set_paused
from orchestrator.intake.releasing import release_job
from orchestrator.intake.rerunning import rerun_job
from orchestrator.intake.submitting import Accepted, submit_job
from orchestrator.intake.waiting import with_queue_position, with_waiting_reasons

__all__ = [
    "Accepted",
    "JobPlan",
    "RequestContext",
    "cancel_job",
    "cancel_matching",
    "check_request",
    "find_jobs",
    "job_plan",
    "list_queues",
    "release_job",
    "rerun_job",
    "set_paused",
    "set_priority",
    "submit_job",
    "with_queue_position",
    "with_waiting_reasons",
]
