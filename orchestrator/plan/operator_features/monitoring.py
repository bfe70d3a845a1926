"""`monitoring`: Prometheus's JMX exporter, as a Java agent in each role that exposes metrics."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features.addition import (
    Addition,
    in_role_container,
    mounting_config_map,
)
from orchestrator.plan.operator_features.labels import app_name
from orchestrator.plan.operator_features.metric_names import METRICS_PROPERTIES, exporter_config
from orchestrator.spec.fields import ROLES, Json, RoleName

_FOLDER = "/etc/metrics/conf"
_PROPERTIES_FILE, _EXPORTER_FILE = "metrics.properties", "prometheus.yaml"


def additions(plan: Plan) -> Iterator[Addition]:
    options = plan.operator_options.get("monitoring", {})
    if not (exporter := options.get("prometheus")):  # Without it the operator does nothing either.
        return
    roles = [role for role in ROLES if options[f"expose{role.capitalize()}Metrics"]]
    port = exporter.get("port", 8090)
    exporter_file = exporter.get("configFile", f"{_FOLDER}/{_EXPORTER_FILE}")
    agent = f"-javaagent:{exporter['jmxExporterJar']}={port}:{exporter_file}"
    conf = {
        "spark.metrics.namespace": f"{plan.namespace}.{app_name(plan)}",
        "spark.metrics.conf": options.get("metricsPropertiesFile", f"{_FOLDER}/{_PROPERTIES_FILE}"),
    }
    for key in (f"spark.{role}.extraJavaOptions" for role in roles):
        conf[key] = f"{plan.conf.get(key, '')} {agent}".lstrip()
    scraping = {"scrape": "true", "port": str(port), "path": "/metrics"}
    annotations = {f"prometheus.io/{key}": value for key, value in scraping.items()}
    yield Addition({role: {"metadata": {"annotations": annotations}} for role in roles}, conf)
    if files := _files(options):
        declared = {"name": exporter.get("portName", "jmx-exporter"), "containerPort": port}
        ports = [{**declared, "protocol": "TCP"}]
        yield Addition({role: in_role_container(role, ports=ports) for role in roles})
        yield _mounting(plan, files, roles)


def _files(options: Json) -> dict[str, str]:
    """Return the content of the two config files, except for those that are in the image."""
    files, exporter = {}, options["prometheus"]
    if "metricsPropertiesFile" not in options:
        files[_PROPERTIES_FILE] = options.get("metricsProperties", METRICS_PROPERTIES)
    if "configFile" not in exporter:
        files[_EXPORTER_FILE] = exporter.get("configuration", exporter_config())
    return files


def _mounting(plan: Plan, files: dict[str, str], roles: list[RoleName]) -> Addition:
    name = f"{plan.name}-prom-conf"
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    templates = {role: mounting_config_map(role, name, f"{name}-vol", _FOLDER) for role in roles}
    return Addition(templates, objects=[{**config_map, "data": files}])
