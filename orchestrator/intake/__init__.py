"""What callers can do with jobs: submit, check, inspect, cancel, release. Routes only translate."""

from orchestrator.intake.cancelling import cancel_job
from orchestrator.intake.checking import check_request
from orchestrator.intake.context import RequestContext
from orchestrator.intake.inspecting import JobPlan, job_plan, with_queue_position
from orchestrator.intake.releasing import release_job
from orchestrator.intake.submitting import Accepted, submit_job

__all__ = [
    "Accepted",
    "JobPlan",
    "RequestContext",
    "cancel_job",
    "check_request",
    "job_plan",
    "release_job",
    "submit_job",
    "with_queue_position",
]
