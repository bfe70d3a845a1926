"""Pod settings that have several spellings: a field, a Spark conf key, a place in a template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.job import Scope
from orchestrator.spec.spark_conf import K8S

SPARK_CONTAINERS = frozenset({"spark", "primary", *(f"spark-kubernetes-{role}" for role in ROLES)})

_WHOLE_KEYS: Mapping[str, tuple[RoleName | None, str]] = {
    f"{K8S}.container.image": (None, "image"),
    f"{K8S}.scheduler.name": (None, "schedulerName"),
    **{f"{K8S}.{role}.container.image": (role, "image") for role in ROLES},
    **{f"{K8S}.{role}.scheduler.name": (role, "schedulerName") for role in ROLES},
    **{f"{K8S}.authenticate.{r}.serviceAccountName": (r, "serviceAccountName") for r in ROLES},
}
_PREFIXES: Mapping[str, tuple[RoleName | None, str]] = {
    f"{K8S}.node.selector.": (None, "nodeSelector"),
    f"{K8S}.driverEnv.": ("driver", "env"),
    "spark.executorEnv.": ("executor", "env"),
    **{f"{K8S}.{role}.node.selector.": (role, "nodeSelector") for role in ROLES},
    **{f"{K8S}.{role}.label.": (role, "labels") for role in ROLES},
    **{f"{K8S}.{role}.annotation.": (role, "annotations") for role in ROLES},
    **{f"{K8S}.{role}.secretKeyRef.": (role, "env") for role in ROLES},
}
_ANY_PREFIX = tuple(_PREFIXES)


@dataclass(frozen=True)
class PodSetting:
    role: RoleName | None  # None is both.
    kind: str
    key: str | None
    value: Any
    path: FieldPath

    def as_template(self) -> Json:
        if self.kind in ("labels", "annotations"):
            return {"metadata": {self.kind: {self.key: self.value}}}
        if self.kind == "env":
            variable = {"name": self.key, **self.value}
            return {"spec": {"containers": [{"name": "spark", "env": [variable]}]}}
        if self.kind == "image":
            return {"spec": {"containers": [{"name": "spark", "image": self.value}]}}
        return {"spec": {self.kind: {self.key: self.value} if self.key else self.value}}


def is_reserved_label(key: str) -> bool:
    sparks = ("spark-role", "spark-app-selector", "spark-exec-id")
    return key in sparks or key.startswith("berth.dev/")


def in_conf(conf: Mapping[str, str]) -> Iterator[PodSetting]:
    for key, value in conf.items():
        path = ("sparkConf", key)
        if key in _WHOLE_KEYS:
            yield PodSetting(*_WHOLE_KEYS[key], None, value, path)
        elif key.startswith(_ANY_PREFIX):
            prefix = next(filter(key.startswith, _ANY_PREFIX))
            role, kind = _PREFIXES[prefix]
            content: Any = value
            if ".secretKeyRef." in prefix:
                content = _from_secret(*value.partition(":")[::2])
            elif kind == "env":
                content = {"value": value}
            yield PodSetting(role, kind, key.removeprefix(prefix), content, path)


def in_fields(scope: Scope, role: RoleName | None) -> Iterator[PodSetting]:
    at = (role,) if role else ()
    if scope.image:
        yield PodSetting(role, "image", None, scope.image, (*at, "image"))
    if account := scope.service_account:
        yield PodSetting(role, "serviceAccountName", None, account, (*at, "serviceAccount"))
    for key, label in scope.labels.items():
        yield PodSetting(role, "labels", key, label, (*at, "labels", key))
    for name, value in scope.env.items():
        content = (
            {"value": value} if isinstance(value, str) else _from_secret(value.secret, value.key)
        )
        yield PodSetting(role, "env", name, content, (*at, "env", name))


def in_template(template: Json, role: RoleName | None) -> Iterator[PodSetting]:
    at = (role, "podTemplate") if role else ("podTemplate",)
    for part, kinds in (("metadata", ("labels", "annotations")), ("spec", ("nodeSelector",))):
        for kind in kinds:
            for key, value in template.get(part, {}).get(kind, {}).items():
                yield PodSetting(role, kind, key, value, (*at, part, kind, key))
    for kind in ("schedulerName", "serviceAccountName"):
        if value := template.get("spec", {}).get(kind):
            yield PodSetting(role, kind, None, value, (*at, "spec", kind))
    for index, container in spark_containers(template):
        for position, variable in enumerate(container.get("env", ())):
            source = variable.get("valueFrom")
            content = {"valueFrom": source} if source else {"value": variable.get("value", "")}
            path = (*at, "spec", "containers", index, "env", position)
            yield PodSetting(role, "env", variable["name"], content, path)


def spark_containers(template: Json) -> Iterator[tuple[int, Json]]:
    for index, container in enumerate(template.get("spec", {}).get("containers", ())):
        if container["name"] in SPARK_CONTAINERS:
            yield index, container


def _from_secret(name: str, key: str) -> Json:
    return {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}
