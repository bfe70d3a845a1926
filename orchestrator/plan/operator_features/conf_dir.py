"""`sparkConfigMap`: a ConfigMap of Spark's config files, such as `log4j2.properties`."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features.addition import (
    Addition,
    in_role_container,
    mounting_config_map,
)
from orchestrator.spec.fields import ROLES

_FOLDER = "/etc/spark/conf"


def additions(plan: Plan) -> Iterator[Addition]:
    if name := plan.operator_options.get("sparkConfigMap"):
        volume, env = "spark-configmap-volume", [{"name": "SPARK_CONF_DIR", "value": _FOLDER}]
        yield Addition({role: mounting_config_map(role, name, volume, _FOLDER) for role in ROLES})
        yield Addition({role: in_role_container(role, env=env) for role in ROLES})
