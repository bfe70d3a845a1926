"""Reconciles a job's variables with those that Spark puts after them in its container.

Of two variables with one name the later wins, and `$(NAME)` can refer only to an earlier one.
"""

from __future__ import annotations

from collections.abc import Iterable

from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.spark_conf import OVERRIDABLE_VARIABLES

_APP_ID = {"SPARK_APPLICATION_ID": "metadata.labels['spark-app-selector']"}
# The field of the pod that holds the same value as each of Spark's variables.
_POD_FIELDS: dict[RoleName, dict[str, str]] = {
    "driver": {**_APP_ID, "SPARK_DRIVER_BIND_ADDRESS": "status.podIP"},
    "executor": {
        **_APP_ID,
        "SPARK_EXECUTOR_ID": "metadata.labels['spark-exec-id']",
        "SPARK_EXECUTOR_POD_IP": "status.podIP",
        "SPARK_EXECUTOR_POD_NAME": "metadata.name",
        "SPARK_RESOURCE_PROFILE_ID": "metadata.labels['spark-exec-resourceprofile-id']",
    },
}


def referenced(role: RoleName, env: Iterable[Json]) -> list[Json]:
    """Return those of Spark's variables that `env` refers to, to be declared ahead of it."""
    text = "\n".join(variable.get("value", "") for variable in env)
    return [
        {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
        for name, path in _POD_FIELDS[role].items()
        if f"$({name})" in text
    ]


def overriding(template: Json) -> list[Json]:
    """Return the variables of a plan's template that must come again after Spark's, to win."""
    env = template["spec"]["containers"][0].get("env", ())
    return [dict(variable) for variable in env if variable["name"] in OVERRIDABLE_VARIABLES]


def overriding_conf(executor_template: Json) -> dict[str, str]:
    """Return the conf by which Spark itself repeats the executors' `overriding` variables."""
    variables = overriding(executor_template)
    return {f"spark.executorEnv.{it['name']}": it["value"] for it in variables if it.get("value")}
