"""The fields that the Kubeflow operator acts on, and not Spark. On `direct`, Berth does."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from orchestrator.spec.fields import (
    Annotations,
    DnsName,
    Flag,
    Labels,
    Line,
    Lines,
    Model,
    Positive,
    Quantities,
    Text,
    empty_map,
)
from orchestrator.spec.parsers import values
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue

KUEUE = "kueue.x-k8s.io/"  # How its labels, annotations and scheduling gates start.
KUEUE_QUEUE = f"{KUEUE}queue-name"
URL_PLACEHOLDER = re.compile(r"\{\{\s*\$(appName|appNamespace|appId)\s*\}\}")


@accepts(fragments.TEXT)
def check_url_format(value: Any) -> str:
    url = URL_PLACEHOLDER.sub("x", typed := values.one_line(value))
    if "{{" in url:
        fix = "Use {{$appName}}, {{$appNamespace}} or {{$appId}}."
        raise InvalidValue.of("This holds a placeholder that is never filled in.", fix)
    if not url.startswith("/"):  # A path alone is served on every host.
        values.check_address(url)
    return typed


class Prometheus(Model):
    jmx_exporter_jar: Line
    config_file: Line | None = None
    configuration: Text | None = None
    port: Positive | None = None
    port_name: Line | None = None


class Monitoring(Model):
    expose_driver_metrics: Flag
    expose_executor_metrics: Flag
    metrics_properties: Text | None = None
    metrics_properties_file: Line | None = None
    prometheus: Prometheus | None = None


class BatchSchedulerOptions(Model):
    priority_class_name: Line | None = None
    queue: Line | None = None
    resources: Quantities = empty_map()


class IngressTls(Model):
    hosts: Lines = ()
    secret_name: Line | None = None


class UiOptions(Model):
    ingress_annotations: Annotations = empty_map()
    ingress_tls: tuple[IngressTls, ...] = Field(default=(), alias="ingressTLS")
    service_annotations: Annotations = empty_map()
    service_labels: Labels = empty_map()
    service_port: Positive | None = None
    service_port_name: Line | None = None
    service_type: Line | None = None


class DriverIngress(UiOptions):
    service_port: Positive
    service_port_name: Line
    ingress_url_format: Line | None = Field(default=None, alias="ingressURLFormat")


class UiIngress(Model):
    """The config's `uiIngress`: what the operator's own flags say about each UI's Ingress."""

    url_format: Annotated[str, BeforeValidator(check_url_format)]
    class_name: DnsName | None = None
    annotations: Annotations = empty_map()
    tls: tuple[IngressTls, ...] = ()


class OperatorFeatures(Model):
    """The operator's fields that have the same names in a SparkApplication's `spec`."""

    batch_scheduler: Line | None = None
    batch_scheduler_options: BatchSchedulerOptions | None = None
    driver_ingress_options: tuple[DriverIngress, ...] = ()
    monitoring: Monitoring | None = None
    spark_config_map: DnsName | None = None
    spark_ui_options: UiOptions | None = Field(default=None, alias="sparkUIOptions")
    suspend: Flag = False


class OperatorOptions(OperatorFeatures):
    """A job's `operator` block."""

    labels: Labels = empty_map()  # On the SparkApplication, and not on its pods.
    annotations: Annotations = empty_map()
    driver_memory_limit: Line | None = None
    executor_memory_limit: Line | None = None
