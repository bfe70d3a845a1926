"""The fields that only the Kubeflow operator acts on. Berth checks them and passes them on."""

from __future__ import annotations

from pydantic import Field

from orchestrator.spec.fields import (
    Annotations,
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


class OperatorFeatures(Model):
    """The operator's fields that have the same names in a SparkApplication's `spec`."""

    batch_scheduler: Line | None = None
    batch_scheduler_options: BatchSchedulerOptions | None = None
    driver_ingress_options: tuple[DriverIngress, ...] = ()
    monitoring: Monitoring | None = None
    spark_ui_options: UiOptions | None = Field(default=None, alias="sparkUIOptions")
    suspend: Flag = False


class OperatorOptions(OperatorFeatures):
    """A job's `operator` block."""

    labels: Labels = empty_map()  # On the SparkApplication, and not on its pods.
    annotations: Annotations = empty_map()
    driver_memory_limit: Line | None = None
    executor_memory_limit: Line | None = None
