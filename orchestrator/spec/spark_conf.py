"""The Spark conf keys that Berth itself reads, and the fields that they stand for."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from orchestrator.spec.fields import ROLES, RoleName
from orchestrator.spec.parsers import values

if TYPE_CHECKING:
    from orchestrator.spec.job import Settings

K8S = "spark.kubernetes"
INSTANCES = "spark.executor.instances"
DYNAMIC = "spark.dynamicAllocation"
LOCAL_DIR_PREFIX = "spark-local-dir-"  # Spark takes a volume of such a name as scratch space.
ON_DEMAND, EXECUTOR_ID = "OnDemand", "SPARK_EXECUTOR_ID"  # Spark replaces these in a claim's name.

# Spark sets these in its container after a template's variables. A job's own value wins all the
# same for the first two. The others say who and where a pod is, and how large the plan made it.
OVERRIDABLE_VARIABLES = frozenset({"SPARK_CONF_DIR", "SPARK_USER"})
FIXED_VARIABLES: Mapping[RoleName, tuple[str, ...]] = {
    "driver": ("SPARK_APPLICATION_ID", "SPARK_LOCAL_DIRS", "SPARK_DRIVER_BIND_ADDRESS"),
    "executor": (
        *("SPARK_APPLICATION_ID", "SPARK_LOCAL_DIRS", "SPARK_DRIVER_URL", "SPARK_EXECUTOR_CORES"),
        *("SPARK_EXECUTOR_ID", "SPARK_EXECUTOR_MEMORY", "SPARK_EXECUTOR_POD_IP"),
    ),
}

# By conf key, the path of the `Settings` attribute that sets the same thing.
FIELD_BY_KEY: Mapping[str, tuple[str, ...]] = {
    f"{K8S}.namespace": ("namespace",),
    f"{K8S}.container.image.pullPolicy": ("image_pull_policy",),
    f"{K8S}.memoryOverheadFactor": ("memory_overhead_factor",),
    f"{K8S}.pyspark.pythonVersion": ("python_version",),
    INSTANCES: ("executor", "instances"),
    f"{DYNAMIC}.enabled": ("dynamic_allocation", "enabled"),
    f"{DYNAMIC}.initialExecutors": ("dynamic_allocation", "initial_executors"),
    f"{DYNAMIC}.minExecutors": ("dynamic_allocation", "min_executors"),
    f"{DYNAMIC}.maxExecutors": ("dynamic_allocation", "max_executors"),
    f"{DYNAMIC}.shuffleTracking.enabled": ("dynamic_allocation", "shuffle_tracking_enabled"),
    f"{DYNAMIC}.shuffleTracking.timeout": ("dynamic_allocation", "shuffle_tracking_timeout"),
    **{
        key.format(role): (role, attribute)
        for role in ROLES
        for key, attribute in {
            "spark.{}.cores": "cores",
            "spark.{}.memory": "memory",
            "spark.{}.memoryOverhead": "memory_overhead",
            "spark.{}.extraJavaOptions": "java_options",
            K8S + ".{}.request.cores": "core_request",
            K8S + ".{}.limit.cores": "core_limit",
        }.items()
    },
}

# By conf key, the list in `deps` that its comma-separated value is added to. If both reached
# spark-submit, one would replace the other.
DEPS_BY_KEY: Mapping[str, str] = {
    "spark.submit.pyFiles": "py_files",
    "spark.files": "files",
    "spark.jars": "jars",
    "spark.archives": "archives",
    "spark.jars.packages": "packages",
    "spark.jars.excludes": "exclude_packages",
    "spark.jars.repositories": "repositories",
}

TEMPLATE_FILE_KEYS = tuple(f"{K8S}.{role}.podTemplateFile" for role in ROLES)

# The backend sets these keys itself, so a layer's values for them are left out of the plan.
BACKEND_KEYS = frozenset(
    {
        "spark.submit.deployMode",
        f"{K8S}.driver.pod.name",
        *TEMPLATE_FILE_KEYS,
        *(f"{K8S}.{role}.podTemplateContainerName" for role in ROLES),
    }
)


def field_value(layer: Settings, key: str) -> str | None:
    """Return the layer's value for the field that matches a conf key, as text, if it is set."""
    value = functools.reduce(getattr, FIELD_BY_KEY[key], layer)
    return None if value is None else values.text(value)


def with_ids(text: str, role: RoleName | None, app_id: str = f"spark-{'0' * 32}") -> str:
    """Fill in `{{APP_ID}}` and `{{EXECUTOR_ID}}` as Spark does for the driver or executor 1."""
    executor_id = "" if role == "driver" else "1"
    return text.replace("{{APP_ID}}", app_id).replace("{{EXECUTOR_ID}}", executor_id)
