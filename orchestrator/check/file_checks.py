"""What a check adds for a job that comes from a file: every fault at once, and its warnings."""

from collections.abc import Iterable
from dataclasses import replace

from orchestrator.access.redaction import Redactor
from orchestrator.check.report import Report
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Plan, make_plan
from orchestrator.plan.planner import plan_new_job
from orchestrator.spec import Config, Job
from orchestrator.spec.read.dependent_faults import may_follow
from orchestrator.spec.read.job import JobDocument


def clusters_of_new_job(config: Config, job: Job) -> list[str]:
    """Return the clusters that a job may use, and refuse any name that the config lacks.

    A job in an unknown queue gets the first, whose plan has that fault among the job's others.
    """
    config.require_clusters(job)
    try:
        return config.clusters_of(job)
    except InvalidInput as error:
        if error.code != "unknown_queue":
            raise
        return config.cluster_names[:1]


def plan_with_all_faults(config: Config, job: Job) -> Plan:
    """Plan as `plan_new_job` does, but look past an unknown queue for the job's other faults."""
    try:
        return plan_new_job(config, job)
    except InvalidInput as error:
        if error.code != "unknown_queue":
            raise
        faults = list(error.faults)
        try:
            make_plan(config, job.model_copy(update={"queue": None}))
        except InvalidInput as others:
            faults += (each for each in others.faults if not may_follow(each, error.faults))
        raise InvalidInput(faults, code=error.code) from None


def warning_texts(warnings: Iterable[Fault]) -> list[str]:
    """Word warnings with no file or line, so that they read the same however a job was sent."""
    return [str(replace(each, source=None, line=None)) for each in warnings]


def with_file_warnings(report: Report, document: JobDocument) -> Report:
    """Put the warnings that reading the job gave ahead of the report's own."""
    redactor = Redactor.for_settings(Config(), document.job, {})  # They quote only the job.
    texts = map(redactor.text, warning_texts(document.warnings))
    return replace(report, warnings=(*texts, *report.warnings))
