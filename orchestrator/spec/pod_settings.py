"""Finds the pod settings that a layer can give as a field, a Spark conf key or in a template.

All three become a `PodSetting`, so that they can be compared and merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.job import PodFields, Settings
from orchestrator.spec.spark_conf import K8S

SPARK = "spark"  # What Spark's container is called while templates merge.
SPARK_CONTAINERS = frozenset({SPARK, "primary", *(f"spark-kubernetes-{role}" for role in ROLES)})

_SETTING_BY_KEY: Mapping[str, tuple[RoleName | None, str]] = {
    f"{K8S}.container.image": (None, "image"),
    f"{K8S}.scheduler.name": (None, "schedulerName"),
    **{f"{K8S}.{role}.container.image": (role, "image") for role in ROLES},
    **{f"{K8S}.{role}.scheduler.name": (role, "schedulerName") for role in ROLES},
    **{f"{K8S}.authenticate.{r}.serviceAccountName": (r, "serviceAccountName") for r in ROLES},
}
_SETTING_BY_PREFIX: Mapping[str, tuple[RoleName | None, str]] = {
    f"{K8S}.node.selector.": (None, "nodeSelector"),
    f"{K8S}.driverEnv.": ("driver", "env"),
    "spark.executorEnv.": ("executor", "env"),
    **{f"{K8S}.{role}.node.selector.": (role, "nodeSelector") for role in ROLES},
    **{f"{K8S}.{role}.label.": (role, "labels") for role in ROLES},
    **{f"{K8S}.{role}.annotation.": (role, "annotations") for role in ROLES},
    **{f"{K8S}.{role}.secretKeyRef.": (role, "env") for role in ROLES},
}
_PREFIXES = tuple(_SETTING_BY_PREFIX)


class PodSetting(NamedTuple):
    """One value that a layer sets on a pod, such as a label, a variable or the image."""

    role: RoleName | None  # None means both roles.
    kind: str  # Such as `labels`, `env` or `image`.
    key: str | None  # The label's or the variable's name, for a kind that is a map.
    value: Any
    path: FieldPath  # Where the layer sets it.

    def as_template(self) -> Json:
        """Return a pod template that holds only this setting."""
        if self.kind in ("labels", "annotations"):
            return {"metadata": {self.kind: {self.key: self.value}}}
        if self.kind == "env":
            return in_spark_container(env=[{"name": self.key, **self.value}])
        if self.kind == "image":
            return in_spark_container(image=self.value)
        return {"spec": {self.kind: {self.key: self.value} if self.key else self.value}}


def is_reserved_label(key: str) -> bool:
    """Tell whether Spark or Berth sets this label, so that a user may not."""
    spark_labels = ("spark-role", "spark-app-selector", "spark-exec-id")
    return key in spark_labels or key.startswith("berth.dev/")


def scopes(layer: Settings) -> Iterator[tuple[RoleName | None, PodFields]]:
    """Yield the fields for both roles, with None for the role, and then each role's own."""
    yield None, layer
    yield from ((role, layer.role(role)) for role in ROLES)


def in_conf(conf: Mapping[str, str]) -> Iterator[PodSetting]:
    """Yield the pod settings among Spark's conf keys."""
    for key, value in conf.items():
        path = ("sparkConf", key)
        if key in _SETTING_BY_KEY:
            yield PodSetting(*_SETTING_BY_KEY[key], None, value, path)
        elif key.startswith(_PREFIXES):
            prefix = next(filter(key.startswith, _PREFIXES))
            role, kind = _SETTING_BY_PREFIX[prefix]
            content: Any = value
            if ".secretKeyRef." in prefix:
                content = _from_secret(*value.partition(":")[::2])
            elif kind == "env":
                content = {"value": value}
            yield PodSetting(role, kind, key.removeprefix(prefix), content, path)


def in_fields(scope: PodFields, role: RoleName | None) -> Iterator[PodSetting]:
    """Yield the pod settings in the fields `image`, `serviceAccount`, `labels` and `env`."""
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
    """Yield the settings in a pod template that a field or a conf key could also give."""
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
            path = (*at, "spec", "containers", index, "env", position)
            yield PodSetting(role, "env", variable["name"], value_of(variable), path)


def value_of(variable: Json) -> Json:
    """Return a container's variable without its name."""
    source = variable.get("valueFrom")
    return {"valueFrom": source} if source else {"value": variable.get("value", "")}


def in_spark_container(**fields: object) -> Json:
    return {"spec": {"containers": [{"name": SPARK, **fields}]}}


def spark_containers(template: Json) -> Iterator[tuple[int, Json]]:
    """Yield the index and the content of each container whose name marks it as Spark's."""
    for index, container in enumerate(template.get("spec", {}).get("containers", ())):
        if container["name"] in SPARK_CONTAINERS:
            yield index, container


def _from_secret(name: str, key: str) -> Json:
    return {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}
