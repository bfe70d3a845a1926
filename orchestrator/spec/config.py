"""The model of the platform's config file."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.fields import (
    ClusterNames,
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
Backend = Annotated[
    BackendName, BeforeValidator(values.one_of("local", "operator", "direct", "simulated"))
]
DEFAULT_QUEUE = "default"
DEFAULT_CLUSTER = "default"  # The name of the one cluster of a config that has no `clusters`.
# A cluster that leaves one of these out has the config's.
_INHERITED = ("namespace", "placement", "history_server_url", "ui_ingress", "bundle_store")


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
    clusters: ClusterNames = ()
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


class _WithInstanceTypes(Model):
    instance_types: Line | None = None  # A path, which `read_config` makes absolute.

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """The instance types in the file `instance_types`, which `read_config` has read already.

        A config that was made in another way reads it on first use, or raises InvalidInput.
        """
        if self.instance_types is None:
            return None
        from orchestrator.spec.read.instance_types import read_instance_types

        return read_instance_types(Path(self.instance_types))


class ClusterSettings(_WithInstanceTypes):
    """One of several clusters: how it is reached, and what differs there from the config."""

    backend: Backend | None = None
    kubeconfig: Line | None = None  # This and `snapshot` are paths too.
    context: Line | None = None
    snapshot: Line | None = None
    namespace: DnsLabel | None = None
    placement: PlacementMode | None = None
    history_server_url: WebAddress | None = None
    ui_ingress: UiIngress | None = None
    bundle_store: BundleStore | None = None
    defaults: Defaults = Field(default_factory=Defaults)
    node_pools: tuple[NodePool, ...] = ()

    def login(self, kubeconfig: str | None, context: str | None) -> tuple[str | None, str | None]:
        """Return its kubeconfig and context, given those of a command's flags."""
        if self.kubeconfig:
            return self.kubeconfig, self.context
        return kubeconfig, self.context or context

    def backend_under(self, shared: BackendName) -> BackendName:
        """Return its backend, in a config whose own `backend` is `shared`."""
        if self.backend:
            return self.backend
        if self.snapshot and not (self.kubeconfig or self.context):
            return "simulated"
        return "operator" if shared == "operator" else "direct"


class Config(_WithInstanceTypes):
    """The platform's config: its clusters, queues, node pools, limits and defaults for jobs.

    `Config()` has Berth's defaults, and `read_config` makes one from a file. Attributes are the
    file's fields in snake_case, and durations are seconds. A config is frozen.
    """

    backend: Backend = "local"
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
    clusters: dict[DnsLabel, Annotated[ClusterSettings, BeforeValidator(null_as_empty)]] = (
        empty_map()
    )
    plugins: Defaults = Field(default_factory=Defaults)  # Flyte's block, once converted.

    @property
    def cluster_names(self) -> list[str]:
        """Every cluster, in the file's order. A config with no `clusters` has one, `default`."""
        return list(self.clusters) or [DEFAULT_CLUSTER]

    @property
    def backends(self) -> set[BackendName]:
        """The backends of its clusters."""
        return {it.backend_under(self.backend) for it in self.clusters.values()} or {self.backend}

    @property
    def cluster(self) -> str | None:
        """The name of the only entry of `clusters`, as in a config that `for_cluster` returned."""
        return next(iter(self.clusters)) if len(self.clusters) == 1 else None

    def for_cluster(self, name: str) -> Config:
        """Return the config as it is on one of `cluster_names`, and with no other cluster."""
        if not self.clusters:
            return self
        own = self.clusters[name]
        changes: Json = {it: value for it in _INHERITED if (value := getattr(own, it)) is not None}
        changes |= {"backend": own.backend_under(self.backend), "node_pools": own.node_pools}
        if own.instance_types:
            changes |= {"instance_types": own.instance_types}
        if self.cluster and all(getattr(self, it) is value for it, value in changes.items()):
            return self
        narrowed = self.model_copy(update=changes | {"clusters": {name: own}})
        if own.instance_types:
            vars(narrowed)["catalogue"] = own.catalogue  # As `cached_property` would store it.
        return narrowed

    def for_job(self, job: Job) -> Config:
        """Return the config as it is on the first cluster that the job may use."""
        return self.for_cluster(self.cluster or self.clusters_of(job)[0]) if self.clusters else self

    def clusters_of(self, job: Job) -> list[str]:
        """Return the clusters that the job and its queue allow, or raise InvalidInput if none."""
        known, queue = self.cluster_names, self.queues.get(name := self.queue_of(job))
        of_queue = [it for it in known if not queue or it in (queue.clusters or known)]
        if not job.cluster or self.ignores_clusters:
            return of_queue
        if allowed := [it for it in of_queue if it in job.cluster]:
            return allowed
        self.require_clusters(job)
        problem = f"The queue {name} may use only {', '.join(of_queue)}."
        fix = f"Name one of those, use another queue, or have `queues.{name}.clusters` changed."
        raise InvalidInput([Fault(("cluster",), problem, fix)], code="cluster_not_allowed")

    @property
    def ignores_clusters(self) -> bool:
        """Whether a job runs here whatever its `cluster` says, as it should on a laptop."""
        return self.backend == "local" and not self.clusters

    def require_clusters(self, job: Job) -> None:
        """Raise InvalidInput if the job names a cluster that the config lacks."""
        known = self.cluster_names
        faults = [
            Fault(("cluster",), f"The config has no cluster named {it!r}.", suggest(it, known))
            for it in job.cluster
            if it not in known
        ]
        if faults and not self.ignores_clusters:
            raise InvalidInput(faults, code="unknown_cluster")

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
