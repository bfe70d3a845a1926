"""Finds the settings that one layer gives twice, in two spellings, with different values."""

from __future__ import annotations

from pydantic.alias_generators import to_camel

from orchestrator.errors import FieldPath, field_name
from orchestrator.spec import pod_settings
from orchestrator.spec.checks import names
from orchestrator.spec.fields import ROLES
from orchestrator.spec.job import Settings
from orchestrator.spec.parsers import values
from orchestrator.spec.pod_settings import PodSetting
from orchestrator.spec.spark_conf import (
    FIELD_BY_KEY,
    K8S,
    field_value,
    with_ids,
)
from orchestrator.spec.validation import FaultCollector
from simulator.quantity import parse_quantity


def check_fields_against_conf(layer: Settings, collector: FaultCollector) -> None:
    """Refuse each conf key that disagrees with the field that it stands for."""
    conf = layer.spark_conf
    for key in filter(FIELD_BY_KEY.__contains__, conf):
        value = field_value(layer, key)
        if value is not None and not _is_same_value(key, value, conf[key]):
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


def check_pod_settings(layer: Settings, collector: FaultCollector, *, is_manifest: bool) -> None:
    """Check each pod setting, and refuse one that two spellings give different values."""
    settings: list[PodSetting] = []
    for role, scope in pod_settings.scopes(layer):
        # Within a template a later variable replaces an earlier one, as it does in a pod.
        in_template = pod_settings.in_template(scope.pod_template, role)
        settings += {(each.kind, each.key): each for each in in_template}.values()
        settings += pod_settings.in_fields(scope, role)
    settings += pod_settings.in_conf(layer.spark_conf)
    first_by_target: dict[object, PodSetting] = {}
    for setting in settings:
        first = first_by_target.setdefault((setting.role, setting.kind, setting.key), setting)
        if first.value != setting.value and is_manifest and setting.path[0] == "sparkConf":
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


def _is_same_value(key: str, first: str, second: str) -> bool:
    if key.endswith(".cores"):
        return parse_quantity(first) == parse_quantity(second)
    return first == second


def _refuse_conflict(
    collector: FaultCollector, path: FieldPath, other: FieldPath, detail: str = ""
) -> None:
    problem = f"This disagrees with `{field_name(other)}`{detail}."
    collector.refuse(path, problem, "Keep one of the two.")
