"""The model of a job, and of the settings that a config may give every job.

Settings come in layers: Flyte's block, the config's defaults, the queue's, and the job itself. A
field that is None is not set in its layer, so an earlier layer or Berth's default decides it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import (
    ClusterNames,
    Cores,
    Count,
    DnsLabel,
    DnsName,
    Executors,
    Factor,
    Flag,
    Image,
    Items,
    LabelKey,
    Labels,
    Line,
    Lines,
    Model,
    PodTemplate,
    Positive,
    PullPolicy,
    Quantity,
    RoleName,
    Seconds,
    Size,
    Text,
    Timeout,
    empty_map,
)
from orchestrator.spec.operator_options import OperatorOptions
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.job import (
    Arguments,
    Digest,
    Env,
    ExecutorsOrZero,
    PipRequirements,
    Priority,
    PullSecrets,
    PythonVersion,
    Retries,
    SizingCap,
    SizingMode,
    SparkVersion,
)
from orchestrator.spec.parsers.spark_conf import SparkConf
from orchestrator.spec.schedules.model import Schedule, schedule_or_cron

JobType = Literal["Python", "Java", "Scala", "R"]
TypeName = Annotated[JobType, BeforeValidator(values.one_of("Python", "Java", "Scala", "R"))]
PodSecurity = Annotated[str, BeforeValidator(values.one_of("restricted", "none"))]
_TYPE_BY_SUFFIX: Mapping[str, JobType] = {".py": "Python", ".r": "R", ".jar": "Scala"}
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:/")


def is_shipped(location: str) -> bool:
    """Tell whether a `main` or a dependency is a local file, which goes in the job's bundle."""
    is_url = _URL.match(location) and location[:5].lower() != "file:"
    return not is_url and location != "spark-internal"  # Spark's name for "no main file".


def has_wildcard(path: str) -> bool:
    """Tell whether a dependency's path is a pattern, as Spark reads it."""
    return any(mark in path for mark in "*?[")


def is_pip_file(requirement: str) -> bool:
    """Tell whether a pip requirement is a local requirements file or wheel, and not a name."""
    return requirement.endswith((".txt", ".in", ".whl")) and "://" not in requirement


def type_of(main: str) -> JobType | None:
    """Return the language that a main file's suffix implies, if it implies one."""
    return _TYPE_BY_SUFFIX.get(_path_of(main).suffix.lower())


def _path_of(location: str) -> PurePosixPath:
    """Return a location as a path, without a URL's query."""
    return PurePosixPath(location if is_shipped(location) else location.partition("?")[0])


class Gpu(Model):
    """The devices that each pod of a role requests."""

    name: LabelKey = "nvidia.com/gpu"
    quantity: Count


class SparkDeps(Model):
    """The dependencies that spark-submit has flags for."""

    py_files: Items = ()
    files: Items = ()
    jars: Items = ()
    archives: Items = ()
    packages: Items = ()
    exclude_packages: Items = ()
    repositories: Items = ()

    FILE_LISTS: ClassVar = ("py_files", "files", "jars", "archives")


class Deps(SparkDeps):
    """A job's dependencies: Spark's own kinds, and pip requirements."""

    pip: PipRequirements = ()


class DynamicAllocation(Model):
    enabled: Flag | None = None
    initial_executors: ExecutorsOrZero | None = None
    min_executors: ExecutorsOrZero | None = None
    max_executors: Positive | None = None
    shuffle_tracking_enabled: Flag | None = None
    shuffle_tracking_timeout: Count | None = None  # Milliseconds.


class PodFields(Model):
    """The pod fields that can be set for both roles at once, or under `driver` or `executor`."""

    image: Image | None = None
    service_account: DnsName | None = None
    env: Env = empty_map()
    labels: Labels = empty_map()
    pod_template: PodTemplate = empty_map()

    # Where the fields that users often put here belong, for the fault's fix.
    field_hints: ClassVar[Mapping[str, str]] = {
        "annotations": "podTemplate.metadata.annotations",
        "template": "podTemplate",
        "sidecars": "podTemplate.spec.containers",
        **{
            name: f"podTemplate.spec.{name}"
            for name in ("affinity", "nodeSelector", "schedulerName", "tolerations", "volumes")
        },
    }


class Sizes(Model):
    """The resources and JVM options of one role's pods."""

    cores: Cores | None = None
    core_request: Quantity | None = None
    core_limit: Quantity | None = None
    memory: Size | None = None
    memory_overhead: Size | None = None
    gpu: Gpu | None = None
    java_options: Text | None = None


class RoleSettings(PodFields, Sizes):
    """The settings under `driver`, which `executor` extends."""


class ExecutorSettings(RoleSettings):
    """The settings under `executor`: those of any role, and the number of pods."""

    instances: Executors | None = None
    min_instances: Executors | None = None


class SparkSettings(Model):
    """The fields that have the same name and meaning in a job file and a SparkApplication."""

    image_pull_policy: PullPolicy | None = None
    image_pull_secrets: PullSecrets = ()
    spark_version: SparkVersion | None = None
    spark_conf: SparkConf = empty_map()
    memory_overhead_factor: Factor | None = None
    python_version: PythonVersion | None = None
    dynamic_allocation: DynamicAllocation = Field(default_factory=DynamicAllocation)
    proxy_user: Line | None = None


class Settings(PodFields, SparkSettings):
    """One layer of settings: the fields of a job that a config's defaults may also set."""

    namespace: DnsLabel | None = None
    queue: Line | None = None
    priority: Priority | None = None
    retries: Retries | None = None
    retry_delay: Seconds | None = None
    timeout: Timeout | None = None
    cleanup_after: Seconds | None = None
    sizing: SizingMode | None = None
    sizing_cap: SizingCap | None = None
    pod_security: PodSecurity | None = None
    python_path: Lines = ()
    deps: Deps = Field(default_factory=Deps)
    driver: RoleSettings = Field(default_factory=RoleSettings)
    executor: ExecutorSettings = Field(default_factory=ExecutorSettings)
    operator: OperatorOptions = Field(default_factory=OperatorOptions)

    def role(self, name: RoleName) -> RoleSettings:
        return self.driver if name == "driver" else self.executor


class Job(Settings):
    """One Spark job, as its file describes it, before any of the config's defaults are applied.

    Get one from `read_jobs`, which also checks the fields against each other. Attributes are the
    file's fields in snake_case, with normalised values: `4Gi` of memory is `"4096m"`, and durations
    are seconds. A job is frozen, and `to_json()` gives the document that a client submits.
    """

    name: Line | None = None
    args: Arguments = ()
    main: Line
    code: Line | None = None
    bundle: Digest | None = None
    type: TypeName | None = None
    main_class: Line | None = None
    interruptible: Flag | None = None
    replace: Flag = False
    cluster: ClusterNames = ()
    schedule: Annotated[Schedule, BeforeValidator(schedule_or_cron)] | None = None
    # The kind of document that the user wrote. Remedies use its field names, and a
    # SparkApplication has the operator's default of one executor.
    written_as: Literal["Job", "SparkApplication"] = "Job"
    # A SparkApplication's role can give one setting in a field or in its `template`, and both end
    # up in `podTemplate`. These paths under `spec` name those in a template, and their fields too
    # where both are written.
    written_in: tuple[Text, ...] = ()

    internal_fields: ClassVar = ("writtenAs", "writtenIn")  # No fault suggests them.
    field_hints: ClassVar[Mapping[str, str]] = {
        **PodFields.field_hints,
        "arguments": "args",
        "clusters": "cluster",
        "conf": "sparkConf",
        "cron": "schedule.cron",
        "mainApplicationFile": "main",
    }

    @property
    def title(self) -> str:
        """The name to show: `name`, else `spark.app.name`, else the main file's stem."""
        return self.name or self.spark_conf.get("spark.app.name") or _path_of(self.main).stem

    def shipped_files(self) -> Iterator[tuple[FieldPath, str]]:
        """Yield the field and the path of each local file that the job names."""
        if is_shipped(self.main):
            yield ("main",), self.main
        for name in Deps.FILE_LISTS:
            for index, location in enumerate(getattr(self.deps, name)):
                if is_shipped(location):
                    file = location.partition("#")[0] if name in ("archives", "files") else location
                    yield ("deps", to_camel(name), index), file
        for index, requirement in enumerate(self.deps.pip):
            if is_pip_file(requirement):
                yield ("deps", "pip", index), requirement

    @property
    def ships_code(self) -> bool:
        """Whether the job has a bundle, or needs one."""
        return bool(self.bundle or self.code or any(self.shipped_files()))

    @property
    def language(self) -> JobType:
        """`type`, else what the main file's suffix implies, else Scala."""
        return self.type or type_of(self.main) or "Scala"
