"""Checks the fields of one layer against each other, and warns of those that have no effect."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import pod_settings
from orchestrator.spec.checks import names
from orchestrator.spec.checks.conf import check_conf, check_java_options
from orchestrator.spec.checks.operator_options import check_operator_options
from orchestrator.spec.checks.pod import check_pod_part
from orchestrator.spec.checks.templating import check_rendered
from orchestrator.spec.fields import ROLES, RoleName
from orchestrator.spec.job import Deps, Job, PodFields, Settings, type_of
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.spark_conf import probably_meant
from orchestrator.spec.pod_settings import PodSetting
from orchestrator.spec.schedules.cron import step_past_its_field
from orchestrator.spec.schedules.model import Schedule
from orchestrator.spec.schedules.slots import check_placeholders
from orchestrator.spec.spark_conf import (
    BACKEND_KEYS,
    FIELD_BY_KEY,
    K8S,
    TEMPLATE_FILE_KEYS,
    field_value,
    with_ids,
)
from orchestrator.spec.validation import FaultCollector
from simulator.quantity import parse_quantity


def check_layer(layer: Settings, collector: FaultCollector, at: FieldPath = ()) -> None:
    """Record the faults and warnings of a job or of a block of defaults, under the path `at`."""
    in_layer = FaultCollector()
    _check_fields_against_conf(layer, in_layer)
    _check_pod_settings(layer, in_layer)
    for name in Deps.FILE_LISTS:
        for index, location in enumerate(getattr(layer.deps, name)):
            _check_url(location, in_layer, ("deps", to_camel(name), index))
    _report_ignored_conf(layer, in_layer)
    check_conf(layer.spark_conf, in_layer)
    check_operator_options(layer.operator, in_layer)
    for role, scope in _scopes(layer):
        _check_scope(scope, (role,) if role else (), in_layer)
        _warn_of_overwritten_fields(scope, role, in_layer)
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


def _scopes(layer: Settings) -> Iterator[tuple[RoleName | None, PodFields]]:
    """Yield the fields for both roles, with None for the role, and then each role's own."""
    yield None, layer
    yield from ((role, layer.role(role)) for role in ROLES)


def _refuse_conflict(
    collector: FaultCollector, path: FieldPath, other: FieldPath, detail: str = ""
) -> None:
    problem = f"This disagrees with `{Fault(other, '', '').field}`{detail}."
    collector.refuse(path, problem, "Keep one of the two.")


def _check_fields_against_conf(layer: Settings, collector: FaultCollector) -> None:
    conf = layer.spark_conf
    for key in filter(FIELD_BY_KEY.__contains__, conf):
        if (value := field_value(layer, key)) is not None and not _is_same_value(
            key, value, conf[key]
        ):
            field = tuple(map(to_camel, FIELD_BY_KEY[key]))
            _refuse_conflict(
                collector, ("sparkConf", key), field, f": {conf[key]} here, {value} there"
            )
    for role in ROLES:
        key, gpu = f"spark.{role}.resource.gpu.amount", layer.role(role).gpu
        if gpu and conf.get(key, str(gpu.quantity)) != str(gpu.quantity):
            _refuse_conflict(collector, ("sparkConf", key), (role, "gpu", "quantity"))
    key = f"{K8S}.authenticate.driver.serviceAccountName"
    account = layer.driver.service_account or layer.service_account
    if account and not layer.driver.service_account and conf.get(key, account) != account:
        _refuse_conflict(collector, ("sparkConf", key), ("serviceAccount",))


def _is_same_value(key: str, first: str, second: str) -> bool:
    if key.endswith(".cores"):
        return parse_quantity(first) == parse_quantity(second)
    return first == second


def _check_pod_settings(layer: Settings, collector: FaultCollector) -> None:
    """Check each pod setting, and refuse one that two spellings give different values."""
    settings: list[PodSetting] = []
    for role, scope in _scopes(layer):
        # Within a template a later variable replaces an earlier one, as it does in a pod.
        in_template = pod_settings.in_template(scope.pod_template, role)
        settings += {(each.kind, each.key): each for each in in_template}.values()
        settings += pod_settings.in_fields(scope, role)
    settings += pod_settings.in_conf(layer.spark_conf)
    first_by_target: dict[object, PodSetting] = {}
    for setting in settings:
        first = first_by_target.setdefault((setting.role, setting.kind, setting.key), setting)
        if first.value != setting.value and _is_manifest(layer) and setting.path[0] == "sparkConf":
            # Its fields have been settled, so `first` is in a template, which Spark lays conf over.
            problem = f"This disagrees with `sparkConf.{setting.path[-1]}`, which wins."
            collector.warn(first.path, problem, "Keep one of the two.")
        elif first.value != setting.value:
            _refuse_conflict(collector, setting.path, first.path)
        with collector.at(*setting.path):
            _check_pod_setting(setting, collector)


def _check_pod_setting(setting: PodSetting, collector: FaultCollector) -> None:
    if setting.kind == "image" and not names.IMAGE.fullmatch(setting.value):
        problem = "No registry has an image of such a name, so its pods could not start."
        collector.warn(setting.path, problem, "Write it as `example.com/team/spark:4.0.0`.")
    if setting.kind == "env":
        values.env_name(setting.key)
    elif setting.key is not None:
        values.label_key(setting.key)
        if setting.kind != "annotations":
            has_ids = setting.kind == "labels" and setting.path[0] == "sparkConf"
            values.label_value(with_ids(setting.value, setting.role) if has_ids else setting.value)
    if setting.kind == "labels" and pod_settings.is_reserved_label(setting.key or ""):
        problem = "This label is Spark's or Berth's own, so your value is left out."
        collector.warn(setting.path, problem, "Remove it, or use another key.")


def _is_manifest(layer: Settings) -> bool:
    return isinstance(layer, Job) and layer.written_as == "SparkApplication"


def _changes_nothing(key: str, value: str) -> bool:
    """Tell whether a key that the backend sets only says what the backend does anyway."""
    if key == "spark.master":
        return value.startswith(("k8s://", "local"))
    return key.endswith(".podTemplateContainerName") or value == "cluster"


def _report_ignored_conf(layer: Settings, collector: FaultCollector) -> None:
    for key, value in layer.spark_conf.items():
        path = ("sparkConf", key)
        if key in TEMPLATE_FILE_KEYS:
            report = collector.warn if _is_manifest(layer) else collector.refuse
            problem = "Only the command line reads this file, and only from its own machine."
            fix = "Give the path of a local file, or put its content in the pod template."
            report(path, problem, fix)
        elif key in BACKEND_KEYS or key == "spark.master":
            if not _changes_nothing(key, value):
                collector.warn(path, "Berth's backend sets this, so it is left out.", "Remove it.")
        elif not key.startswith("spark."):
            fix = f"For Hadoop, write `spark.hadoop.{key}`."
            collector.warn(path, "Spark ignores keys that don't start with `spark.`.", fix)
        elif meant := probably_meant(key):
            collector.warn(path, "Spark may ignore this key.", f"Did you mean `{meant}`?")


def _warn_of_overwritten_fields(
    scope: PodFields, role: RoleName | None, collector: FaultCollector
) -> None:
    """Warn of the parts of a pod template that Spark replaces, or can't start with."""
    at: FieldPath = (role, "podTemplate", "spec") if role else ("podTemplate", "spec")
    sized_role = role or "executor"

    def overwritten(path: FieldPath, field: str) -> None:
        collector.warn((*at, *path), "Spark overwrites this.", f"Set `{field}` instead.")

    if scope.pod_template.get("spec", {}).get("restartPolicy", "Never") != "Never":
        overwritten(("restartPolicy",), "retries")
    for index, container in pod_settings.spark_containers(scope.pod_template):
        for name in ("image", "imagePullPolicy"):
            if name in container:
                overwritten(("containers", index, name), name)
        for bound, resource, field in (
            ("requests", "cpu", "coreRequest"),
            ("requests", "memory", "memory"),
            ("limits", "memory", "memory"),
        ):
            if resource in container.get("resources", {}).get(bound, {}):
                overwritten(
                    ("containers", index, "resources", bound, resource), f"{sized_role}.{field}"
                )
        if container.get("args"):
            problem = "These come before Spark's own arguments, which most images can't start with."
            collector.warn((*at, "containers", index, "args"), problem, "Use the job's `args`.")


def _check_schedule(job: Job, schedule: Schedule, collector: FaultCollector) -> None:
    check_placeholders(job, collector)
    if job.replace:
        problem = "A schedule has its own rule for a job that is still running."
        collector.refuse(("replace",), problem, "Write `overlap: replace` under `schedule`.")
    if step := step_past_its_field(schedule.cron):
        problem = f"A step starts anew each time that its field does, so {step} matches only once."
        collector.warn(("schedule", "cron"), problem, 'For an interval, write "@every 90m".')
