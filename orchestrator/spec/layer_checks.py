"""Checks across the fields of one layer, which no single field can make alone."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import pod_settings, values
from orchestrator.spec.fields import ROLES, RoleName
from orchestrator.spec.findings import Findings, nearest
from orchestrator.spec.job import Job, Scope, Settings, type_of
from orchestrator.spec.pod_settings import PodSetting
from orchestrator.spec.spark_conf import FIELD_BY_KEY, K8S, KNOWN_KEYS
from simulator.quantity import parse_quantity

_TEMPLATE_FILES = tuple(f"{K8S}.{role}.podTemplateFile" for role in ROLES)

# The backend decides these, so a layer's values are left out of the plan.
BERTHS_KEYS = frozenset(
    {
        "spark.submit.deployMode",
        f"{K8S}.driver.pod.name",
        *_TEMPLATE_FILES,
        *(f"{K8S}.{role}.podTemplateContainerName" for role in ROLES),
    }
)


def check_layer(layer: Settings, findings: Findings, at: FieldPath = ()) -> None:
    own = Findings()
    _fields_agree_with_conf(layer, own)
    _pod_settings_agree(layer, own)
    _conf_has_effect(layer, own)
    for role, scope in _scopes(layer):
        _template_has_effect(scope, role, own)
    if layer.spark_version and not layer.spark_version.startswith(("3.5", "4.")):
        problem = "Berth is tested with Spark 3.5 and 4, so its pods may differ from the plan."
        own.warn(("sparkVersion",), problem, "Upgrade when you can.")
    for fault in own.faults:
        findings.refuse((*at, *fault.path), fault.problem, fault.fix)
    for fault in own.warnings:
        findings.warn((*at, *fault.path), fault.problem, fault.fix)


def check_job(job: Job, findings: Findings) -> None:
    check_layer(job, findings)
    evident = type_of(job.main)
    if not (evident or job.type or job.main_class):
        fix = "Point it at a .py, .jar or .R file, or set `type`."
        findings.refuse(("main",), f"{job.main!r} does not show the job's language.", fix)
    if evident and job.language.replace("Java", "Scala") != evident:
        problem = f"This says {job.language}, but Spark goes by the suffix of {job.main}."
        findings.warn(("type",), problem, f"Write `{evident}`, or leave it out.")


def field_value(layer: Settings, key: str) -> str | None:
    """Return what the layer's field for a conf key holds, as Spark would be told it."""
    value = functools.reduce(getattr, FIELD_BY_KEY[key], layer)
    return None if value is None else values.text(value)


def _scopes(layer: Settings) -> Iterator[tuple[RoleName | None, Scope]]:
    yield None, layer
    yield from ((role, layer.role(role)) for role in ROLES)


def _disagree(findings: Findings, path: FieldPath, other: FieldPath, detail: str = "") -> None:
    problem = f"This disagrees with `{Fault(other, '', '').field}`{detail}."
    findings.refuse(path, problem, "Keep one of the two.")


def _fields_agree_with_conf(layer: Settings, findings: Findings) -> None:
    conf = layer.spark_conf
    for key in filter(FIELD_BY_KEY.__contains__, conf):
        if (value := field_value(layer, key)) is not None and not _same(key, value, conf[key]):
            field = tuple(map(to_camel, FIELD_BY_KEY[key]))
            _disagree(findings, ("sparkConf", key), field, f": {conf[key]} here, {value} there")
    for role in ROLES:
        key, gpu = f"spark.{role}.resource.gpu.amount", layer.role(role).gpu
        if gpu and conf.get(key, str(gpu.quantity)) != str(gpu.quantity):
            _disagree(findings, ("sparkConf", key), (role, "gpu", "quantity"))
    key = f"{K8S}.authenticate.driver.serviceAccountName"
    account = layer.driver.service_account or layer.service_account
    if account and not layer.driver.service_account and conf.get(key, account) != account:
        _disagree(findings, ("sparkConf", key), ("serviceAccount",))


def _same(key: str, first: str, second: str) -> bool:
    if key.endswith(".cores"):
        return parse_quantity(first) == parse_quantity(second)
    return first == second


def _pod_settings_agree(layer: Settings, findings: Findings) -> None:
    settings: list[PodSetting] = []
    for role, scope in _scopes(layer):
        # Within a template a later variable replaces an earlier one, as it does in a pod.
        in_template = pod_settings.in_template(scope.pod_template, role)
        settings += {(each.kind, each.key): each for each in in_template}.values()
        settings += pod_settings.in_fields(scope, role)
    settings += pod_settings.in_conf(layer.spark_conf)
    first_by_slot: dict[object, PodSetting] = {}
    for setting in settings:
        first = first_by_slot.setdefault((setting.role, setting.kind, setting.key), setting)
        if first.value != setting.value:
            _disagree(findings, setting.path, first.path)
        with findings.at(*setting.path):
            _check_setting(setting, findings)


def _check_setting(setting: PodSetting, findings: Findings) -> None:
    if setting.kind == "env":
        values.env_name(setting.key)
        reference = setting.value.get("valueFrom", {}).get("secretKeyRef")
        if reference and not (reference.get("name") and reference["key"]):
            findings.refuse(setting.path, "This names no secret and key.", "Give both.")
    elif setting.key is not None:
        values.label_key(setting.key)
        if setting.kind != "annotations":
            values.label_value(setting.value)
    if setting.kind == "labels" and pod_settings.is_reserved_label(setting.key or ""):
        problem = "This label is Spark's or Berth's own, so your value is left out."
        findings.warn(setting.path, problem, "Remove it, or use another key.")


def _conf_has_effect(layer: Settings, findings: Findings) -> None:
    from_manifest = isinstance(layer, Job) and layer.written_as == "SparkApplication"
    for key, value in layer.spark_conf.items():
        path = ("sparkConf", key)
        if key in _TEMPLATE_FILES:
            report = findings.warn if from_manifest else findings.refuse
            report(path, "Berth does not read this file.", "Put its content in the pod template.")
        elif key in BERTHS_KEYS or (key == "spark.master" and not value.startswith("local")):
            findings.warn(path, "Berth's backend sets this, so it is left out.", "Remove it.")
        elif not key.startswith("spark."):
            fix = f"For Hadoop, write `spark.hadoop.{key}`."
            findings.warn(path, "Spark ignores keys that don't start with `spark.`.", fix)
        elif meant := _near_miss(key):
            findings.warn(path, "Spark may ignore this key.", f"Did you mean `{meant}`?")


@functools.lru_cache(maxsize=4096)
def _near_miss(key: str) -> str | None:
    return None if key in KNOWN_KEYS else nearest(key, KNOWN_KEYS, cutoff=0.95)


def _template_has_effect(scope: Scope, role: RoleName | None, findings: Findings) -> None:
    at: FieldPath = (role, "podTemplate", "spec") if role else ("podTemplate", "spec")
    who = role or "executor"

    def overwritten(path: FieldPath, field: str) -> None:
        findings.warn((*at, *path), "Spark overwrites this.", f"Set `{field}` instead.")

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
                overwritten(("containers", index, "resources", bound, resource), f"{who}.{field}")
        if container.get("args"):
            problem = "These come before Spark's own arguments, which most images can't start with."
            findings.warn((*at, "containers", index, "args"), problem, "Use the job's `args`.")
