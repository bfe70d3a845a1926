"""The model of a Kubeflow SparkApplication, as of the operator's v2.5.

`spark_application.py` converts it to a job.
"""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from orchestrator.spec.fields import (
    Annotations,
    Count,
    DnsName,
    EnvName,
    Executors,
    Flag,
    Image,
    Json,
    LabelKey,
    Labels,
    Line,
    Model,
    Text,
    TextMap,
    Tolerations,
    empty_map,
)
from orchestrator.spec.job import Sizes, SparkDeps, SparkSettings, TypeName
from orchestrator.spec.operator_options import OperatorFeatures
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.job import Arguments, Digest
from orchestrator.spec.parsers.pod import pod_parser
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.spark_conf import with_ids

Containers = Annotated[list[Json], BeforeValidator(pod_parser("[Container]"))]


@accepts(fragments.TEXT)
def _label_with_ids(value: Any) -> str:
    """Accept a label that is valid once Spark has filled in `{{APP_ID}}` and `{{EXECUTOR_ID}}`."""
    values.label_value(with_ids(typed := values.text(value), None))
    return typed


RoleLabels = Annotated[
    dict[LabelKey, Annotated[str, BeforeValidator(_label_with_ids)]],
    BeforeValidator(values.merge_map_list),
]


class NamedPath(Model):
    """A ConfigMap or a Secret, and where to mount it."""

    name: DnsName
    path: Line


class MountedSecret(NamedPath):
    secret_type: Text = "Generic"


class SecretKey(Model):
    name: DnsName
    key: Line


class ManifestRole(Sizes):
    """The fields that `spec.driver` and `spec.executor` have in common."""

    image: Image | None = None
    service_account: DnsName | None = None
    memory_limit: Line | None = None
    template: Any = None  # Parsed later, since an unknown field in it is only a warning.
    labels: RoleLabels = empty_map()
    annotations: Annotations = empty_map()
    node_selector: Labels = empty_map()
    env_vars: dict[EnvName, Text] = empty_map()
    env_secret_key_refs: dict[EnvName, SecretKey] = empty_map()
    config_maps: tuple[NamedPath, ...] = ()
    secrets: tuple[MountedSecret, ...] = ()
    host_network: Flag | None = None
    share_process_namespace: Flag | None = None
    priority_class_name: Text | None = None
    scheduler_name: Text | None = None
    termination_grace_period_seconds: Count | None = None
    tolerations: Tolerations = ()
    sidecars: Containers | None = None
    init_containers: Containers | None = None
    affinity: Annotated[Json, BeforeValidator(pod_parser("Affinity"))] | None = None
    dns_config: Annotated[Json, BeforeValidator(pod_parser("PodDNSConfig"))] | None = None
    env: Annotated[list[Json], BeforeValidator(pod_parser("[EnvVar]"))] | None = None
    env_from: Annotated[list[Json], BeforeValidator(pod_parser("[EnvFromSource]"))] | None = None
    host_aliases: Annotated[list[Json], BeforeValidator(pod_parser("[HostAlias]"))] | None = None
    lifecycle: Annotated[Json, BeforeValidator(pod_parser("Lifecycle"))] | None = None
    ports: Annotated[list[Json], BeforeValidator(pod_parser("[ContainerPort]"))] | None = None
    security_context: Annotated[Json, BeforeValidator(pod_parser("SecurityContext"))] | None = None
    pod_security_context: (
        Annotated[Json, BeforeValidator(pod_parser("PodSecurityContext"))] | None
    ) = None
    volume_mounts: Annotated[list[Json], BeforeValidator(pod_parser("[VolumeMount]"))] | None = None


class ManifestDriver(ManifestRole):
    kubernetes_master: Line | None = None
    pod_name: Line | None = None
    service_annotations: Annotations = empty_map()
    service_labels: Labels = empty_map()


class ManifestExecutor(ManifestRole):
    instances: Executors | None = None
    delete_on_termination: Flag | None = None


class RestartPolicy(Model):
    type: Annotated[str, BeforeValidator(values.one_of("Never", "OnFailure", "Always"))] = "Never"
    on_failure_retries: Count = 0
    on_failure_retry_interval: Count | None = None
    on_submission_failure_retries: Count = 0
    on_submission_failure_retry_interval: Count | None = None


class ManifestSpec(SparkSettings, OperatorFeatures):
    main_application_file: Line | None = None
    type: TypeName | None = None
    mode: Annotated[str, BeforeValidator(values.one_of("cluster", "client"))] = "cluster"
    main_class: Text | None = None
    arguments: Arguments = ()
    image: Image | None = None
    deps: SparkDeps = Field(default_factory=SparkDeps)
    hadoop_conf: TextMap = empty_map()
    hadoop_config_map: DnsName | None = None
    node_selector: Labels = empty_map()
    volumes: Annotated[list[Json], BeforeValidator(pod_parser("[Volume]"))] | None = None
    restart_policy: RestartPolicy | None = None
    failure_retries: Count | None = None
    retry_interval: Count | None = None
    time_to_live_seconds: Count | None = None
    driver: ManifestDriver = Field(default_factory=ManifestDriver)
    executor: ManifestExecutor = Field(default_factory=ManifestExecutor)


class Manifest(Model):
    api_version: Annotated[str, BeforeValidator(values.one_of("sparkoperator.k8s.io/v1beta2"))]
    kind: Text
    metadata: Annotated[Json, BeforeValidator(pod_parser("ObjectMeta"))] = empty_map()
    spec: ManifestSpec
    bundle: Digest | None = None  # Berth's addition: the code of a manifest sent over HTTP.
