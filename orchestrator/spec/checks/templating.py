"""Finds what a template left unrendered in a job, in the fields that take any text.

Arguments, commands and annotations are not looked at: they may hold templates of their own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import placeholders, pod_settings
from orchestrator.spec.fields import ROLES
from orchestrator.spec.job import Job, SparkDeps
from orchestrator.spec.validation import FaultCollector

# The keys that Spark and Hadoop read themselves, and so do not hold a job's own text.
_SPARKS_OWN = re.compile(
    r"spark\.(?:hadoop|sql|eventLog|driver|executor|jars|kerberos|files|archives|submit)\b"
    r"|spark\.kubernetes\.(?!driverEnv\.|.*\.annotation\.)"
)


def check_rendered(job: Job, collector: FaultCollector) -> None:
    """Refuse a placeholder that makes a value wrong, and warn of one that probably does."""
    shipped = {path for path, _ in job.shipped_files() if job.written_as == "Job"}
    for path, text in _locations(job):
        if path not in shipped:  # A local file may really have such a name.
            collector.faults += _found(text, placeholders.BRACES_OR_VARIABLE, path)
    if job.written_as == "SparkApplication":
        collector.faults += _found(job.name or "", placeholders.ANY, ("name",))
    for key, value in job.spark_conf.items():
        if _SPARKS_OWN.match(key) and not key.endswith("JavaOptions"):
            collector.faults += _found(value, placeholders.NOT_SPARKS, ("sparkConf", key))
        else:
            collector.warnings += _found(value, placeholders.OF_A_TOOL, ("sparkConf", key))
    for role, scope in pod_settings.scopes(job):
        in_template = pod_settings.in_template(scope.pod_template, role)
        for setting in (*pod_settings.in_fields(scope, role), *in_template):
            if setting.kind == "env":
                value = setting.value.get("value", "")
                collector.warnings += _found(value, placeholders.OF_A_TOOL, setting.path)
    for role in ROLES:
        options = job.role(role).java_options or ""
        collector.warnings += _found(options, placeholders.OF_A_TOOL, (role, "javaOptions"))


def _locations(job: Job) -> Iterator[tuple[FieldPath, str]]:
    """Yield the fields that name a file, a class or a user."""
    yield ("main",), job.main
    yield ("mainClass",), job.main_class or ""
    yield ("proxyUser",), job.proxy_user or ""
    for name in SparkDeps.model_fields:
        for index, item in enumerate(getattr(job.deps, name)):
            yield ("deps", to_camel(name), index), item


def _found(text: str, pattern: re.Pattern[str], path: FieldPath) -> list[Fault]:
    return [fault] if (fault := placeholders.unrendered(text, pattern, path)) else []
