"""The platform's config."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import forms, values
from orchestrator.spec.fields import (
    Count,
    DnsLabel,
    EnvName,
    Json,
    LabelKey,
    Labels,
    Line,
    Model,
    Positive,
    Quantities,
    Requirement,
    Seconds,
    Timeout,
    Tolerations,
    empty_map,
)
from orchestrator.spec.findings import suggest, validated
from orchestrator.spec.forms import accepting
from orchestrator.spec.job import Job, Settings
from orchestrator.spec.pod_schema import fold_maps, pod_part

BackendName = Literal["local", "operator", "direct", "simulated"]
DEFAULT_QUEUE = "default"

HttpUrl = Annotated[
    str, BeforeValidator(values.matching(r"https?://\S+", "a URL", "Start it with http(s)://."))
]
BundleStore = Annotated[
    str,
    BeforeValidator(
        values.matching(
            r"(https?|s3a?)://\S+",
            "a place for bundles",
            "Give `s3://BUCKET/PREFIX`, or the URL at which pods reach this server.",
        )
    ),
]


class CapacityRules(Model):
    """How a pod gets onto spot nodes, or keeps off them."""

    tolerations: Tolerations = ()
    node_selector: Labels = empty_map()
    requirement: Requirement | None = None


@accepting(lambda rules: forms.either(*rules["anyOf"], forms.form_of(values.boolean)))
def _rules_or_flag(value: Any) -> CapacityRules | bool:
    is_rules = isinstance(value, dict | CapacityRules)
    return validated(CapacityRules, value) if is_rules else values.boolean(value)


class Defaults(Settings):
    env_from_env: Annotated[dict[EnvName, EnvName], BeforeValidator(fold_maps)] = empty_map()
    # The rules for spot nodes, or else the default of the job's own flag.
    interruptible: Annotated[CapacityRules | bool, BeforeValidator(_rules_or_flag)] | None = None
    non_interruptible: CapacityRules | None = None
    resource_tolerations: dict[LabelKey, Tolerations] = empty_map()


class Queue(Model):
    weight: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1
    limits: Quantities = empty_map()
    defaults: Defaults = Field(default_factory=Defaults)


class NodePool(Model):
    name: Line
    max_nodes: Count
    labels: Labels = empty_map()
    taints: Annotated[tuple[Json, ...], BeforeValidator(pod_part("[Taint]"))] = ()
    allocatable: Quantities


class Bucket(Model):
    """An S3-compatible bucket. With no keys here, the cloud's usual credentials are used."""

    endpoint: HttpUrl | None = None
    region: Line | None = None
    access_key_id: Line | None = Field(default=None, repr=False)
    secret_access_key: Line | None = Field(default=None, repr=False)


class Tls(Model):
    cert: Line
    key: Line


class Retention(Model):
    """For how long each is kept: from the job's end, or from the upload once no job names it."""

    jobs: Timeout = 30 * 86400
    logs: Timeout = 14 * 86400
    bundles: Timeout = 86400


@accepting(lambda split: forms.either(split, forms.form_of(values.seconds)))
def _one_time_for_all(value: Any) -> Any:
    is_split = isinstance(value, dict | Retention)
    return value if is_split else dict.fromkeys(Retention.model_fields, value)


def _switch_forms(names: forms.Schema) -> forms.Schema:
    switches = forms.map_of(forms.form_of(values.boolean))
    return forms.either(names, {**switches, "propertyNames": names["items"]})


@accepting(_switch_forms)
def _switched_on(value: Any) -> Any:
    """Also take `{hostPath: true}`."""
    return (
        [key for key, on in value.items() if values.boolean(on)]
        if isinstance(value, dict)
        else value
    )


_privilege = values.one_of(
    "hostPath", "privileged", "hostNamespaces", "nodeName", "submissionConf", "local"
)


@accepting(forms.either(forms.choice("enforce", "warn", "off"), {"enum": [False, "false"]}))
def _placement(value: Any) -> str:
    # Tools that follow YAML 1.1 read `off` as false, and write it back so.
    return values.one_of("enforce", "warn", "off")("off" if value in (False, "false") else value)


@accepting(forms.or_null)
def _or_plain(value: Any) -> Any:
    return {} if value is None else value


class Config(Model):
    backend: Annotated[
        BackendName, BeforeValidator(values.one_of("local", "operator", "direct", "simulated"))
    ] = "local"
    database: Line | None = None
    namespace: DnsLabel = "default"
    placement: Annotated[Literal["enforce", "warn", "off"], BeforeValidator(_placement)] = "enforce"
    max_starting: Positive = 200
    max_running: Positive | None = None
    max_queued: Positive = 1_000_000
    max_requests_per_second: Positive = 10_000
    start_timeout: Timeout = 600
    spot_fallback_after: Seconds = 300
    history_server_url: Line | None = None
    buckets: dict[Line, Annotated[Bucket, BeforeValidator(_or_plain)]] = empty_map()
    bundle_store: BundleStore | None = None
    pip_index: HttpUrl | None = None
    tls: Tls | None = None
    allow: Annotated[
        tuple[Annotated[str, BeforeValidator(_privilege)], ...], BeforeValidator(_switched_on)
    ] = ()
    retention: Annotated[Retention, BeforeValidator(_one_time_for_all)] = Field(
        default_factory=Retention
    )
    defaults: Defaults = Field(default_factory=Defaults)
    queues: dict[Line, Annotated[Queue, BeforeValidator(_or_plain)]] = empty_map()
    node_pools: tuple[NodePool, ...] = ()
    plugins: Defaults = Field(default_factory=Defaults)  # Flyte's block, in Berth's terms.

    def queue_of(self, job: Job) -> str:
        name = job.queue or self.defaults.queue or DEFAULT_QUEUE
        if name != DEFAULT_QUEUE and name not in self.queues:
            fix = suggest(name, {DEFAULT_QUEUE, *self.queues})
            fault = Fault(("queue",), f"The config has no queue named {name!r}.", fix)
            raise InvalidInput([fault], code="unknown_queue")
        return name
