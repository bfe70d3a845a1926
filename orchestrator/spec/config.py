"""The model of the platform's config file."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.fields import (
    Count,
    DnsLabel,
    EnvName,
    Flag,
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
from orchestrator.spec.job import Job, Settings
from orchestrator.spec.messages import suggest
from orchestrator.spec.notify import Receivers
from orchestrator.spec.operator_options import UiIngress
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.config import (
    BundleStore,
    HttpUrl,
    PlacementMode,
    Privileges,
    PublicUrl,
    UiUrl,
    WebAddress,
    Weight,
    null_as_empty,
)
from orchestrator.spec.parsers.job import Priority
from orchestrator.spec.parsers.pod import pod_parser
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import parse_model

if TYPE_CHECKING:
    from simulator.autoscaling.karpenter.catalogue import Catalogue

BackendName = Literal["local", "operator", "direct", "simulated"]
DEFAULT_QUEUE = "default"


class CapacityRules(Model):
    """The scheduling rules that put a pod on spot nodes, or keep it off them."""

    tolerations: Tolerations = ()
    node_selector: Labels = empty_map()
    requirement: Requirement | None = None


@accepts(lambda rules: fragments.any_of(*rules["anyOf"], fragments.schema_of(values.boolean)))
def _rules_or_flag(value: Any) -> CapacityRules | bool:
    is_rules = isinstance(value, dict | CapacityRules)
    return parse_model(CapacityRules, value) if is_rules else values.boolean(value)


class Defaults(Settings):
    """A layer of settings beneath jobs, with the fields that only a config may set."""

    env_from_env: Annotated[dict[EnvName, EnvName], BeforeValidator(merge_map_list)] = empty_map()
    # Either the rules for spot nodes, or a default for the job's `interruptible` flag.
    interruptible: Annotated[CapacityRules | bool, BeforeValidator(_rules_or_flag)] | None = None
    non_interruptible: CapacityRules | None = None
    resource_tolerations: dict[LabelKey, Tolerations] = empty_map()


class Queue(Model):
    """A queue's share of the cluster, its limits, who may steer its jobs, and their defaults."""

    weight: Weight = 1
    limits: Quantities = empty_map()
    max_priority: Priority | None = None
    labels: Labels = empty_map()
    shared_access: Flag = False
    defaults: Defaults = Field(default_factory=Defaults)


class NodePool(Model):
    """A group of identical nodes that an autoscaler can grow to `max_nodes`."""

    name: Line
    max_nodes: Count
    labels: Labels = empty_map()
    taints: Annotated[tuple[Json, ...], BeforeValidator(pod_parser("[Taint]"))] = ()
    allocatable: Quantities


class Bucket(Model):
    """An S3-compatible bucket. With no keys here, the cloud's usual credentials are used."""

    endpoint: HttpUrl | None = None
    region: Line | None = None
    access_key_id: Line | None = Field(default=None, repr=False)
    secret_access_key: Line | None = Field(default=None, repr=False)


class Tls(Model):
    """The paths of the server's PEM certificate and key."""

    cert: Line
    key: Line


class Retention(Model):
    """How long data is kept, in seconds.

    Jobs and logs count from the job's end. A bundle counts from its upload, once no job names it.
    """

    jobs: Timeout = 30 * 86400
    logs: Timeout = 14 * 86400
    bundles: Timeout = 86400


@accepts(lambda split: fragments.any_of(split, fragments.schema_of(values.seconds)))
def _one_duration_for_all(value: Any) -> Any:
    """Accept a single duration, which sets every kind of retention."""
    is_split = isinstance(value, dict | Retention)
    return value if is_split else dict.fromkeys(Retention.model_fields, value)


class Config(Model):
    """The platform's config: its backend, queues, node pools, limits and defaults for jobs.

    `Config()` has Berth's defaults, and `read_config` makes one from a file. Attributes are the
    file's fields in snake_case, and durations are seconds. A config is frozen.
    """

    backend: Annotated[
        BackendName, BeforeValidator(values.one_of("local", "operator", "direct", "simulated"))
    ] = "local"
    database: Line | None = None
    namespace: DnsLabel = "default"
    placement: PlacementMode = "enforce"
    max_starting: Positive = 200
    max_running: Positive | None = None
    max_queued: Positive = 1_000_000
    max_requests_per_second: Positive = 10_000
    start_timeout: Timeout = 600
    spot_fallback_after: Seconds = 300
    history_server_url: WebAddress | None = None
    public_url: PublicUrl | None = None
    ui_url: UiUrl | None = None
    ui_ingress: UiIngress | None = None
    buckets: dict[Line, Annotated[Bucket, BeforeValidator(null_as_empty)]] = empty_map()
    bundle_store: BundleStore | None = None
    pip_index: HttpUrl | None = None
    tls: Tls | None = None
    allow: Privileges = ()
    retention: Annotated[Retention, BeforeValidator(_one_duration_for_all)] = Field(
        default_factory=Retention
    )
    defaults: Defaults = Field(default_factory=Defaults)
    queues: dict[Line, Annotated[Queue, BeforeValidator(null_as_empty)]] = empty_map()
    notify: Receivers = ()
    node_pools: tuple[NodePool, ...] = ()
    instance_types: Line | None = None  # A path, which `read_config` makes absolute.
    plugins: Defaults = Field(default_factory=Defaults)  # Flyte's block, once converted.

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """The instance types in the file `instance_types`, which `read_config` has read already.

        A config that was made in another way reads it on first use, or raises InvalidInput.
        """
        if self.instance_types is None:
            return None
        from orchestrator.spec.read.instance_types import read_instance_types

        return read_instance_types(Path(self.instance_types))

    @property
    def queue_names(self) -> list[str]:
        """Every queue that takes jobs. `default` does so even if the file leaves it out."""
        return sorted({DEFAULT_QUEUE, *self.queues})

    def priority_fault(self, queue: str, priority: int) -> Fault | None:
        """Say why a job of this queue may not have this priority, if it may not."""
        most = self.queues[queue].max_priority if queue in self.queues else None
        if most is None or priority <= most:
            return None
        problem = f"{priority} is above the `maxPriority` of the queue {queue}, which is {most}."
        fix = f"Use at most {most}, or have `queues.{queue}.maxPriority` raised."
        return Fault(("priority",), problem, fix)

    def queue_of(self, job: Job) -> str:
        """Return the name of the job's queue. Raise InvalidInput if the config lacks it."""
        name = job.queue or self.defaults.queue or DEFAULT_QUEUE
        if name != DEFAULT_QUEUE and name not in self.queues:
            fix = suggest(name, self.queue_names)
            fault = Fault(("queue",), f"The config has no queue named {name!r}.", fix)
            raise InvalidInput([fault], code="unknown_queue")
        return name
