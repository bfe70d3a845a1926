"""A job, as its file gives it. A field that is None was left to the layers below."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from orchestrator.errors import FieldPath
from orchestrator.spec import forms, values
from orchestrator.spec.fields import (
    Cores,
    Count,
    DnsLabel,
    DnsName,
    EnvName,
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
from orchestrator.spec.findings import refused, validated
from orchestrator.spec.forms import accepting
from orchestrator.spec.operator_options import OperatorOptions
from orchestrator.spec.pod_schema import fold_maps
from orchestrator.spec.spark_conf import SparkConf

JobType = Literal["Python", "Java", "Scala", "R"]
_TYPE_BY_SUFFIX: Mapping[str, JobType] = {".py": "Python", ".r": "R", ".jar": "Scala"}
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:/")


def is_shipped(location: str) -> bool:
    """Tell whether a `main` or a dependency is a file that has to travel in the bundle."""
    is_url = _URL.match(location) and location[:5].lower() != "file:"
    return not is_url and location != "spark-internal"  # Spark's name for "no main file".


@functools.lru_cache(maxsize=256)
def type_of(main: str) -> JobType | None:
    return _TYPE_BY_SUFFIX.get(_file_of(main).suffix.lower())


def _file_of(location: str) -> PurePosixPath:
    return PurePosixPath(location if is_shipped(location) else location.partition("?")[0])


class SecretRef(Model):
    secret: DnsName
    key: Line


@accepting(lambda text_or_secret: forms.either(forms.TEXT, *text_or_secret["anyOf"]))
def _env_value(value: Any) -> str | SecretRef:
    return (
        validated(SecretRef, value) if isinstance(value, dict | SecretRef) else values.text(value)
    )


def _env_forms(variables: forms.Schema) -> forms.Schema:
    pair = forms.fields({"name": forms.TEXT, "value": variables["additionalProperties"]})
    return forms.either(variables, forms.list_of(forms.either(pair, variables)))


@accepting(_env_forms)
def _env_map(value: Any) -> Any:
    """Also take a container's spelling, a list of names and values."""
    if isinstance(value, list) and any(isinstance(each, dict) and "name" in each for each in value):
        if not all(isinstance(each, dict) and set(each) == {"name", "value"} for each in value):
            fix = "Write `NAME: text` or `NAME: {secret: ..., key: ...}`, or use `podTemplate`."
            raise refused("In list form, each variable takes just `name` and `value`.", fix)
        return {values.text(each["name"]): each["value"] for each in value}
    return fold_maps(value)


@accepting({"enum": ["3", 3]})
def _python_version(value: Any) -> str:
    if (version := values.text(value)) == "3":
        return version
    if version.startswith("2"):
        raise refused("Spark dropped Python 2 in version 3.1.", 'Port the job, and write "3".')
    fix = 'Write "3". The image, or `spark.pyspark.python`, picks the interpreter.'
    raise refused(f"{version!r} is not a major version.", fix)


@accepting(forms.spelt(r"v?[0-9]+\.[0-9]+.*", "Write it as 3.5.3 or 4.0.0.", "number"))
def _spark_version(value: Any) -> str:
    version = values.text(value).removeprefix("v")
    if not re.fullmatch(r"[0-9]{1,2}\.[0-9]{1,2}(\.[0-9]+)?([-+.][\w.+-]{1,40})?", version):
        raise refused(f"{version!r} is not a Spark version.", "Write it as 3.5.3 or 4.0.0.")
    if int(version.partition(".")[0]) < 3:
        raise refused(f"Spark {version} has no pod templates.", "Use Spark 3.5 or 4.")
    return version


@accepting(forms.either(forms.form_of(values.whole_number(0)), forms.choice("unlimited")))
def _retries(value: Any) -> int | str:
    if values.text(value).lower() == "unlimited":
        return "unlimited"
    return values.whole_number(0, fix="Write a count, or `unlimited`.")(value)


@accepting(forms.alone_or_listed)
def _arguments(value: Any) -> Any:
    if isinstance(value, str) and len(value.split()) == 1:
        return [value]
    return value


def _secret_name_forms(names: forms.Schema) -> forms.Schema:
    named = {"type": "object", "properties": {"name": names["items"]}, "required": ["name"]}
    return forms.alone_or_listed(forms.list_of(forms.either(names["items"], named)))


@accepting(_secret_name_forms)
def _secret_names(value: Any) -> Any:
    """Also take a pod's spelling, `[{name: ...}]`."""
    items = value if isinstance(value, list | tuple) else [value]
    return [each.get("name", each) if isinstance(each, dict) else each for each in items]


Env = Annotated[
    dict[EnvName, Annotated[str | SecretRef, BeforeValidator(_env_value)]],
    BeforeValidator(_env_map),
]
Arguments = Annotated[tuple[Text, ...], BeforeValidator(_arguments)]
PullSecrets = Annotated[tuple[DnsName, ...], BeforeValidator(_secret_names)]
PythonVersion = Annotated[str, BeforeValidator(_python_version)]
SparkVersion = Annotated[str, BeforeValidator(_spark_version)]
Retries = Annotated[int | Literal["unlimited"], BeforeValidator(_retries)]
ExecutorsOrNone = Annotated[int, BeforeValidator(values.whole_number(0, values.MAX_EXECUTORS))]
Priority = Annotated[int, BeforeValidator(values.whole_number(-values.INT32_MAX))]
TypeName = Annotated[JobType, BeforeValidator(values.one_of("Python", "Java", "Scala", "R"))]
Digest = Annotated[str, BeforeValidator(values.sha256)]


class Gpu(Model):
    name: LabelKey = "nvidia.com/gpu"
    quantity: Count


class SparkDeps(Model):
    py_files: Items = ()
    files: Items = ()
    jars: Items = ()
    archives: Items = ()
    packages: Items = ()
    exclude_packages: Items = ()
    repositories: Items = ()

    FILE_LISTS: ClassVar = ("py_files", "files", "jars", "archives")


@accepting(forms.alone_or_listed)
def _requirements(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    listed = [re.sub(r"^(-r|--requirement)[ =]+", "", values.text(item)) for item in items]
    if option := next((item for item in listed if item.startswith("-")), None):
        raise refused(f"{option} is an option of pip's.", "Put it in a requirements file.")
    return listed


def is_pip_file(requirement: str) -> bool:
    """Tell a requirements file or a wheel, which is shipped, from a package's name."""
    return requirement.endswith((".txt", ".in", ".whl")) and "://" not in requirement


class Deps(SparkDeps):
    pip: Annotated[tuple[Line, ...], BeforeValidator(_requirements)] = ()


class DynamicAllocation(Model):
    enabled: Flag | None = None
    initial_executors: ExecutorsOrNone | None = None
    min_executors: ExecutorsOrNone | None = None
    max_executors: Positive | None = None
    shuffle_tracking_enabled: Flag | None = None
    shuffle_tracking_timeout: Count | None = None  # Milliseconds.


class Scope(Model):
    """What can be set for both roles, or for one."""

    image: Image | None = None
    service_account: DnsName | None = None
    env: Env = empty_map()
    labels: Labels = empty_map()
    pod_template: PodTemplate = empty_map()

    belongs_at: ClassVar[Mapping[str, str]] = {
        "annotations": "podTemplate.metadata.annotations",
        "template": "podTemplate",
        "sidecars": "podTemplate.spec.containers",
        **{
            name: f"podTemplate.spec.{name}"
            for name in ("affinity", "nodeSelector", "schedulerName", "tolerations", "volumes")
        },
    }


class Sizes(Model):
    cores: Cores | None = None
    core_request: Quantity | None = None
    core_limit: Quantity | None = None
    memory: Size | None = None
    memory_overhead: Size | None = None
    gpu: Gpu | None = None
    java_options: Text | None = None


class Role(Scope, Sizes):
    pass


class Executor(Role):
    instances: Executors | None = None
    min_instances: Executors | None = None


class SparkSettings(Model):
    """The fields that a job file and a SparkApplication spell alike."""

    image_pull_policy: PullPolicy | None = None
    image_pull_secrets: PullSecrets = ()
    spark_version: SparkVersion | None = None
    spark_conf: SparkConf = empty_map()
    memory_overhead_factor: Factor | None = None
    python_version: PythonVersion | None = None
    dynamic_allocation: DynamicAllocation = Field(default_factory=DynamicAllocation)
    proxy_user: Line | None = None


class Settings(Scope, SparkSettings):
    """One layer: the fields that a platform may also set for all jobs."""

    namespace: DnsLabel | None = None
    queue: Line | None = None
    priority: Priority | None = None
    retries: Retries | None = None
    retry_delay: Seconds | None = None
    timeout: Timeout | None = None
    cleanup_after: Seconds | None = None
    python_path: Lines = ()
    deps: Deps = Field(default_factory=Deps)
    driver: Role = Field(default_factory=Role)
    executor: Executor = Field(default_factory=Executor)
    operator: OperatorOptions = Field(default_factory=OperatorOptions)

    def role(self, name: RoleName) -> Role:
        return self.driver if name == "driver" else self.executor


class Job(Settings):
    name: Line | None = None
    args: Arguments = ()
    main: Line
    code: Line | None = None
    bundle: Digest | None = None
    type: TypeName | None = None
    main_class: Line | None = None
    interruptible: Flag | None = None
    # Remedies are spelt to match, and a manifest has one executor by default, as on the operator.
    written_as: Literal["Job", "SparkApplication"] = "Job"

    belongs_at: ClassVar[Mapping[str, str]] = {
        **Scope.belongs_at,
        "arguments": "args",
        "conf": "sparkConf",
        "mainApplicationFile": "main",
    }

    @property
    def title(self) -> str:
        return self.name or self.spark_conf.get("spark.app.name") or _file_of(self.main).stem

    def shipped_files(self) -> Iterator[tuple[FieldPath, str]]:
        """Yield each file that the job names and that has to be in its bundle."""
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
        return bool(self.bundle or self.code or any(self.shipped_files()))

    @property
    def language(self) -> JobType:
        return self.type or type_of(self.main) or "Scala"
