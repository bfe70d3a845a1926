"""The flags that several commands share."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

STDIN = "/dev/stdin"
JOB_ARGUMENT = "--job-argument"  # How `rerun` is given what follows `--`, apart from its ids.

_PLATFORM_GROUP = Group("Platform", sort_key=1)
_OVERRIDES_GROUP = Group("Changes to the job, as with spark-submit", sort_key=2)
_FILTERS_GROUP = Group("Filters", sort_key=1)

if TYPE_CHECKING:
    PathText = str
else:
    # cyclopts passes a str, which keeps a URL intact. `Path` makes shells complete file names.
    PathText = str | Path

StateName = Literal["queued", "starting", "running", "succeeded", "failed", "cancelled"]
Assignments = Annotated[list[str], Parameter(json_list=False)]
Output = Annotated[
    Literal["text", "yaml", "json"],
    Parameter(name=["--output", "-o"], help="`json` prints one object a line, one per job."),
]
Server = Annotated[str | None, Parameter(env_var="BERTH_SERVER", help="The server's URL.")]
File = Annotated[
    PathText,
    Parameter(
        help="A job file, a SparkApplication, a `.py` or a `.jar`. `-` reads standard input."
    ),
]
Arguments = Annotated[PathText, Parameter(name="ARG", help="After `--`: the job's arguments.")]
IdempotencyKey = Annotated[
    str | None,
    Parameter(help="A repeat with the same key finds the same job, and starts no other."),
]


@Parameter(name="*", group=_PLATFORM_GROUP)
@dataclass(frozen=True, kw_only=True)
class LiveOptions:
    """The flags that say which config, database and live cluster to use."""

    config: Annotated[Path | None, Parameter(env_var="BERTH_CONFIG")] = None
    "The platform's config file."
    backend: Literal["local", "operator", "direct", "simulated"] | None = None
    "What runs jobs. The default is the config's, or else `local`."
    database: Annotated[str | None, Parameter(env_var="BERTH_DATABASE")] = None
    "A database's URL. The default is a SQLite file in the data folder."
    data_dir: Annotated[Path | None, Parameter(env_var="BERTH_DATA_DIR")] = None
    "Where Berth keeps its data."
    kubeconfig: PathText | None = None
    "The default is $KUBECONFIG, then ~/.kube/config, then the pod's own account."
    context: str | None = None
    "The kubeconfig's context. The default is its current one."

    @property
    def names_a_live_cluster(self) -> bool:
        return bool(self.kubeconfig or self.context)


@Parameter(name="*", group=_PLATFORM_GROUP)
@dataclass(frozen=True, kw_only=True)
class PlatformOptions(LiveOptions):
    """Those flags and `--cluster`, for the commands on which that is a snapshot and not a name."""

    cluster: Path | None = None
    "A snapshot, to stand for the live cluster."


@Parameter(name="*", group=_PLATFORM_GROUP)
@dataclass(frozen=True, kw_only=True)
class ServeOptions(PlatformOptions):
    """The flags of a command that starts a server."""

    isolate: bool = False
    "On `local`, give executors processes of their own, as on a cluster."
    job_seconds: float = 1
    "On `simulated`, how long each job runs."


@Parameter(name="*", group=_OVERRIDES_GROUP)
@dataclass(frozen=True, kw_only=True)
class SparkFlags:
    """The flags by which spark-submit describes a job."""

    conf: Annotated[list[str], Parameter(alias="-c", json_list=False)] = field(default_factory=list)
    "KEY=VALUE sets a key of Spark's conf."
    properties_file: Path | None = None
    extra_properties_file: Annotated[list[Path], Parameter(json_list=False)] = field(
        default_factory=list
    )
    load_spark_defaults: bool = False
    "Start from Spark's own spark-defaults.conf."
    name: str | None = None
    main_class: Annotated[str | None, Parameter(name="--class")] = None
    master: str | None = None
    deploy_mode: Literal["client", "cluster"] | None = None
    queue: str | None = None
    proxy_user: str | None = None
    principal: str | None = None
    keytab: PathText | None = None
    py_files: str | None = None
    files: str | None = None
    jars: str | None = None
    archives: str | None = None
    packages: str | None = None
    exclude_packages: str | None = None
    repositories: str | None = None
    driver_memory: str | None = None
    driver_cores: str | None = None
    driver_java_options: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    driver_class_path: str | None = None
    driver_default_class_path: str | None = None
    driver_library_path: str | None = None
    executor_memory: str | None = None
    executor_cores: str | None = None
    num_executors: str | None = None
    total_executor_cores: str | None = None
    supervise: bool = False
    "Has no effect, as on Kubernetes."
    verbose: Annotated[bool, Parameter(alias="-v")] = False
    "Print the job as it is with these changes."


@dataclass(frozen=True, kw_only=True)
class JobOverrides(SparkFlags):
    """The flags that change a job: those of spark-submit, and `--set`."""

    set: Assignments = field(default_factory=list)
    "PATH=VALUE sets any field, as in `executor.memory=4g`."


@Parameter(name="*", group=_FILTERS_GROUP)
@dataclass(frozen=True, kw_only=True)
class Filters:
    """The flags that choose jobs. A job must match them all."""

    name: str | None = None
    "A name, or a glob such as 'backfill-*'."
    user: str | None = None
    label: Annotated[tuple[str, ...], Parameter(alias="-l", json_list=False)] = ()
    "KEY=VALUE."
    queue: str | None = None
    state: tuple[StateName, ...] = ()
    since: str | None = None
    "Submitted at or after this: 2026-01-31, 2026-01-31T09:00, or 2h for two hours ago."
    until: str | None = None
    "Submitted before this."


NO_FILTERS = Filters()
DEFAULT_LIVE_OPTIONS = LiveOptions()
DEFAULT_PLATFORM_OPTIONS = PlatformOptions()
DEFAULT_SERVE_OPTIONS = ServeOptions()
NO_SPARK_FLAGS = SparkFlags()
NO_OVERRIDES = JobOverrides()
