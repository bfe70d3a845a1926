"""Runs the checks on one layer, and those of what only a job has: its main file and schedule."""

from __future__ import annotations

from urllib.parse import urlsplit

from pydantic.alias_generators import to_camel

from orchestrator.errors import FieldPath
from orchestrator.spec import pod_settings
from orchestrator.spec.checks import names
from orchestrator.spec.checks.conf import check_conf, check_java_options
from orchestrator.spec.checks.conflicts import check_fields_against_conf, check_pod_settings
from orchestrator.spec.checks.ignored import report_ignored_conf, warn_of_overwritten_fields
from orchestrator.spec.checks.operator_options import check_operator_options
from orchestrator.spec.checks.pod import check_pod_part
from orchestrator.spec.checks.templating import check_rendered
from orchestrator.spec.fields import ROLES
from orchestrator.spec.job import Deps, Job, PodFields, Settings, type_of
from orchestrator.spec.schedules.cron import step_past_its_field
from orchestrator.spec.schedules.model import Schedule
from orchestrator.spec.schedules.slots import check_placeholders
from orchestrator.spec.validation import FaultCollector


def check_layer(layer: Settings, collector: FaultCollector, at: FieldPath = ()) -> None:
    """Record the faults and warnings of a job or of a block of defaults, under the path `at`."""
    in_layer = FaultCollector()
    is_manifest = isinstance(layer, Job) and layer.written_as == "SparkApplication"
    check_fields_against_conf(layer, in_layer)
    check_pod_settings(layer, in_layer, is_manifest=is_manifest)
    for name in Deps.FILE_LISTS:
        for index, location in enumerate(getattr(layer.deps, name)):
            _check_url(location, in_layer, ("deps", to_camel(name), index))
    report_ignored_conf(layer, in_layer, is_manifest=is_manifest)
    check_conf(layer.spark_conf, in_layer)
    check_operator_options(layer.operator, in_layer)
    for role, scope in pod_settings.scopes(layer):
        _check_scope(scope, (role,) if role else (), in_layer)
        warn_of_overwritten_fields(scope, role, in_layer)
    for role in ROLES:
        with in_layer.at(role, "javaOptions"):
            check_java_options(layer.role(role).java_options or "", role)
    if (layer.spark_version or "").split(".")[:2] == ["3", "0"]:
        problem = "Spark's support for Kubernetes was experimental before 3.1."
        in_layer.warn(
            ("sparkVersion",), problem, "Use 3.1 or later, and write the image's version."
        )
    for fault in in_layer.faults:
        collector.refuse((*at, *fault.path), fault.problem, fault.fix)
    for fault in in_layer.warnings:
        collector.warn((*at, *fault.path), fault.problem, fault.fix)


def check_job_fields(job: Job, collector: FaultCollector) -> None:
    """Check a job as a layer, and also that its language is known and suits its main file."""
    check_layer(job, collector)
    in_job = FaultCollector()
    check_rendered(job, in_job)
    refused = {fault.path for fault in collector.faults}
    collector.faults += (fault for fault in in_job.faults if fault.path not in refused)
    collector.warnings += in_job.warnings
    _check_url(job.main, collector, ("main",))
    _check_url(job.code or "", collector, ("code",))
    if job.schedule:
        _check_schedule(job, job.schedule, collector)
    elif job.replace and not (job.name or "spark.app.name" in job.spark_conf):
        problem = f"With no `name`, this stops any job of its queue that is called {job.title!r}."
        collector.warn(("replace",), problem, "Give it a `name` that no other job has.")
    implied_type = type_of(job.main)
    if not (implied_type or job.type or job.main_class or in_job.faults):
        fix = "Point it at a .py, .jar or .R file, or set `type`."
        collector.refuse(("main",), f"{job.main!r} does not show the job's language.", fix)
    if implied_type and job.language.replace("Java", "Scala") != implied_type:
        problem = f"This says {job.language}, but Spark goes by the suffix of {job.main}."
        collector.warn(("type",), problem, f"Write `{implied_type}`, or leave it out.")


def _check_scope(scope: PodFields, at: FieldPath, collector: FaultCollector) -> None:
    check_pod_part(scope.pod_template, "PodTemplateSpec", (*at, "podTemplate"), collector)
    for name, value in scope.env.items():
        if not isinstance(value, str):
            with collector.at(*at, "env", name, "key"):
                names.data_key(value.key)


def _check_url(location: str, collector: FaultCollector, path: FieldPath) -> None:
    try:
        urlsplit(location)
    except ValueError:
        fix = "Check the part after `//`. Only an IPv6 address goes in brackets."
        collector.refuse(path, "This URL's host is not valid.", fix)


def _check_schedule(job: Job, schedule: Schedule, collector: FaultCollector) -> None:
    check_placeholders(job, collector)
    if job.replace:
        problem = "A schedule has its own rule for a job that is still running."
        collector.refuse(("replace",), problem, "Write `overlap: replace` under `schedule`.")
    if step := step_past_its_field(schedule.cron):
        problem = f"A step starts anew each time that its field does, so {step} matches only once."
        collector.warn(("schedule", "cron"), problem, 'For an interval, write "@every 90m".')
