"""A plan: everything that any backend needs to run one attempt of a job."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property

import orjson

from orchestrator.plan.sizing import Size
from orchestrator.plan.staging import FETCH_SECRET_VOLUME, Staging
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import Deps, JobType

JOB_ID_LABEL = "berth.dev/job-id"
ATTEMPT_LABEL = "berth.dev/attempt"

# The longest name from which the operator derives its other names without cutting them.
_MAX_NAME = 52
# It does not cut those of the exporter's volume and of a port's Service, which are longer still.
_MAX_NAME_WITH = {"monitoring": 49, "driverIngressOptions": 50}


@dataclass(frozen=True)
class Attempt:
    """Identifies the attempt that is planned. The default is for a plan that is only shown."""

    job_id: str = "preview"
    number: int = 1
    on_demand: bool = False  # The job has fallen back from spot nodes.
    # A node that the driver should prefer, to leave room for executors. It is not compared.
    driver_node: str | None = field(default=None, compare=False)
    sizes: dict[str, str] = field(default_factory=dict, hash=False)  # Conf, from `sizing: auto`.

    @property
    def labels(self) -> dict[str, str]:
        return {JOB_ID_LABEL: self.job_id, ATTEMPT_LABEL: str(self.number)}

    def object_name(self, title: str, operator_options: Container[str] = ()) -> str:
        """Return a DNS-1035 name that no other attempt has, and that this one always has."""
        ascii_title = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
        slug = re.sub("[^a-z0-9]+", "-", ascii_title.lower()).strip("-")
        slug = slug if slug[:1].isalpha() else f"job-{slug}"
        suffix = f"-{self.job_id}-{self.number}"
        limits = (most for option, most in _MAX_NAME_WITH.items() if option in operator_options)
        return slug[: min(limits, default=_MAX_NAME) - len(suffix)].rstrip("-") + suffix


@dataclass(frozen=True)
class RolePlan:
    """The part of a plan that is the driver's, or the executors'."""

    image: str | None
    service_account: str | None
    size: Size
    env: list[Json]  # The job's and the platform's own, without what shipping code adds.
    template: Json  # Spark's container is the first, under Spark's name for it.


@dataclass(frozen=True)
class Policy:
    """What the scheduler needs of a job, beyond what it launches."""

    queue: str
    priority: int
    retries: int | None  # None is unlimited.
    retry_delay: float
    timeout: float | None
    cleanup_after: float


@dataclass(frozen=True)
class Plan:
    """The Spark conf, the pod templates and the files of one attempt."""

    attempt: Attempt
    name: str
    namespace: str
    policy: Policy
    type: JobType
    main: str  # This, `deps` and `python_path` hold URLs, or paths in the bundle.
    main_class: str | None
    args: tuple[str, ...]
    deps: Deps
    bundle: str | None
    python_path: tuple[str, ...]
    staging: Staging  # The same files, as pods find them.
    spark_version: str
    conf: dict[str, str]
    image_pull_policy: str | None
    image_pull_secrets: tuple[str, ...]
    proxy_user: str | None
    driver: RolePlan
    executor: RolePlan
    instances: int  # Executors that Spark asks for at the start.
    min_instances: int
    on_spot: bool
    operator_options: Json
    env_from_env: tuple[str, ...] = ()  # The variables whose values came from the server's own.
    # The executors' metadata before Berth's annotations against eviction. The first release's
    # attempts had none of those and must keep their digests, so this is what the hashes cover.
    hashed_executor_metadata: Json | None = None
    manifest_name: str | None = None  # Set if the job was written as a SparkApplication.
    via_operator: bool = False  # The operator will run it.
    ui_ingress: Json | None = None  # The config's `uiIngress`, on `direct`.
    has_limited_growth: bool = False  # It is dynamic, and its executors count against a limit.
    warnings: tuple[str, ...] = ()  # About settings that will not have their effect.
    sizing: str = "off"  # An attempt from before there was sizing is not measured.
    sizing_cap_mib: int | None = None

    def role(self, name: RoleName) -> RolePlan:
        return self.driver if name == "driver" else self.executor

    @property
    def has_dynamic_allocation(self) -> bool:
        return self.conf.get("spark.dynamicAllocation.enabled") == "true"

    @property
    def runs_on_jvm(self) -> bool:
        return self.type in ("Java", "Scala")

    @cached_property
    def digest(self) -> str:
        """A hash of both pod templates, which an attempt's record stores."""
        templates = [self.driver.template, self._hashed_executor.template]
        return hashlib.sha256(orjson.dumps(templates, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    @cached_property
    def shape(self) -> str:
        """A hash that is equal for plans whose pods differ only in the attempt that they name."""
        roles = [_without_attempt(role) for role in (self.driver, self._hashed_executor)]
        counts = self.instances, self.min_instances
        parts = [roles, counts, self.namespace, self.spark_version, self.conf]
        parts += [self.operator_options] if self.operator_options else []
        text = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
        # A manifest's pods are labelled with its name, which a selector of its own may ask for.
        if self.manifest_name and (name := orjson.dumps(self.manifest_name)) in text:
            text += name
        return hashlib.sha256(text).hexdigest()[:24]

    @property
    def _hashed_executor(self) -> RolePlan:
        metadata = self.hashed_executor_metadata or self.executor.template["metadata"]
        return replace(self.executor, template=self.executor.template | {"metadata": metadata})

    @property
    def app_id(self) -> str:
        return f"spark-{hashlib.sha256(self.name.encode()).hexdigest()[:32]}"

    @property
    def driver_pod_name(self) -> str:
        return f"{self.name}-driver"


def _without_attempt(role: RolePlan) -> RolePlan:
    """Leave out the two places where a template names its attempt: labels, and a Secret."""
    metadata, spec = role.template["metadata"], role.template["spec"]
    labels = {k: v for k, v in metadata["labels"].items() if k not in (JOB_ID_LABEL, ATTEMPT_LABEL)}
    volumes = [each for each in spec.get("volumes", ()) if each["name"] != FETCH_SECRET_VOLUME]
    template = {"metadata": metadata | {"labels": labels}, "spec": spec | {"volumes": volumes}}
    return replace(role, template=template)
