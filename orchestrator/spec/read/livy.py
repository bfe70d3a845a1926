"""Reads the body of Livy's `POST /batches` as a job."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import orjson
from pydantic import BeforeValidator, model_validator
from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec.config import DEFAULT_QUEUE, Config
from orchestrator.spec.fields import Cores, Json, Line, Lines, Model, Size, empty_map
from orchestrator.spec.job import Deps, Job, is_shipped
from orchestrator.spec.messages import suggest
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.job import Arguments, ExecutorsOrZero
from orchestrator.spec.parsers.spark_conf import SparkConf
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.read.job import read_jobs
from orchestrator.spec.read.livy_names import (
    BERTH_KEYS,
    CONF_KEY_BY_SIZE_FIELD,
    IDEMPOTENCY_KEY,
    RETRY_KEY,
    as_livy_fault,
    field_of_key,
)
from orchestrator.spec.read.yarn import YARN, equivalent_key, pop_retries, queue_names
from orchestrator.spec.spark_conf import DEPS_BY_KEY, FIELD_BY_KEY, INSTANCES
from orchestrator.spec.validation import FaultCollector, InvalidValue

_DEFAULT_FS = "spark.hadoop.fs.defaultFS"
_ON_KUBERNETES = {"direct", "operator"}


def _without_blanks(value: Any) -> Any:
    return [each for each in value if each != ""] if isinstance(value, list) else value


def _without_nulls(value: Any) -> Any:
    return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


Files = Annotated[Lines, BeforeValidator(_without_blanks)]


class BatchRequest(Model):
    """The body of `POST /batches`, with Livy's field names."""

    file: Line
    class_name: Line | None = None
    args: Arguments = ()
    jars: Files = ()
    py_files: Files = ()
    files: Files = ()
    archives: Files = ()
    driver_memory: Size | None = None
    driver_cores: Cores | None = None
    executor_memory: Size | None = None
    executor_cores: Cores | None = None
    num_executors: ExecutorsOrZero | None = None
    queue: Line | None = None
    name: Line | None = None
    proxy_user: Line | None = None
    conf: Annotated[SparkConf, BeforeValidator(_without_nulls)] = empty_map()

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, content: Any) -> Any:
        """Drop known fields that are "", which forms and templates send for an empty field."""
        if not isinstance(content, dict):
            return content
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in content.items() if value != "" or key not in known}


@dataclass(frozen=True)
class ParsedBatch:
    """A batch request, converted to a job."""

    job: bytes  # A Berth job file, in JSON.
    key: str | None  # The idempotency key.
    retry_key: str | None
    warnings: tuple[Fault, ...]  # With Livy's field names.
    repeated: frozenset[str]  # Those that reading `job` gives again, with Berth's field names.


def read_batch(
    data: bytes, config: Config, *, do_as: str | None = None, clusters: Sequence[str] = ()
) -> ParsedBatch:
    """Convert a batch request to a job, or raise InvalidInput with Livy's names for the fields.

    `do_as` is the user that a gateway such as Knox acts for. As in Livy, it overrides `proxyUser`.
    `clusters` are those that the caller's token is limited to, if any.
    """
    documents, collector = parse_documents(data), FaultCollector()
    if len(documents) != 1:
        raise InvalidInput.of("Expected one JSON object.", 'Send at least {"file": "..."}.')
    if not (request := collector.validate(BatchRequest, content := documents[0].content)):
        raise InvalidInput(collector.faults)
    if isinstance(conf := content.get("conf"), dict):
        for name in (name for name, value in conf.items() if value is None):
            collector.warn(("conf", name), "This is null, so it is left out.", "Give it a value.")
    if do_as and request.proxy_user not in (None, do_as):
        collector.warn(("proxyUser",), f"The URL's doAs={do_as} wins.", "Keep one of the two.")
    request = request.model_copy(update={"proxy_user": do_as or request.proxy_user})
    converter = _BatchConverter(request, config, collector)
    key = converter.take_key(IDEMPOTENCY_KEY, values.idempotency_key)
    # A template may put any of a workflow's ids in this one, and those need not be short or ASCII.
    retry_key = converter.take_key(RETRY_KEY, values.one_line)
    job = orjson.dumps(converter.job(clusters))
    try:
        warnings = read_jobs(job).warnings
    except InvalidInput as error:
        collector.faults += map(as_livy_fault, error.faults)
    if collector.faults:
        raise InvalidInput(collector.faults)
    collector.warnings += map(as_livy_fault, warnings)
    return ParsedBatch(
        job, key, retry_key, tuple(collector.warnings), frozenset(map(str, warnings))
    )


@dataclass(frozen=True)
class _Filesystem:
    """Where a batch's paths lead, on the clusters that it may use."""

    url: str | None  # Hadoop's default filesystem: empty if there is none, and None if they differ.
    is_in_image: bool  # Whether a local path is in a pod's image, on any of them.


class _BatchConverter:
    """Builds a job from a request, moving out of its conf each key that Berth has a field for.

    The keys that remain become the job's `sparkConf`.
    """

    def __init__(self, request: BatchRequest, config: Config, collector: FaultCollector) -> None:
        self._request, self._config, self._collector = request, config, collector
        self._conf = dict(request.conf)

    def take_key(self, name: str, parse: Callable[[Any], str]) -> str | None:
        with self._collector.at("conf", name):
            return parse(self._conf.pop(name)) if name in self._conf else None
        return None

    def job(self, callers_clusters: Sequence[str]) -> Json:
        request, queue, own_fields = self._request, self._queue(), self._berth_fields()
        names = self._clusters(queue, own_fields.get("cluster", ()), callers_clusters)
        filesystem = self._default_filesystem(queue, names)
        job = {
            "main": self._to_url(request.file, ("file",), filesystem),
            "mainClass": request.class_name,
            "args": request.args,
            "name": request.name,
            "queue": queue,
            "proxyUser": request.proxy_user,
            "deps": {to_camel(name): self._files(name, filesystem) for name in Deps.FILE_LISTS},
            "retries": pop_retries(self._conf, self._collector, ("conf",)),
        }
        self._convert_yarn_keys()
        return job | self._sizes() | own_fields | {"sparkConf": self._conf}

    def _queue(self) -> str | None:
        in_conf = self._conf.pop(f"{YARN}queue", None)
        path = ("queue",) if self._request.queue else ("conf", f"{YARN}queue")
        if not (name := self._request.queue or in_conf):
            return None
        if in_conf not in (None, name):
            self._warn_overridden(f"{YARN}queue", "queue")
        known = {DEFAULT_QUEUE, *self._config.queues}
        for each in queue_names(name):
            if each in known:
                return each
        problem = f"The config has no queue named {name!r}"
        if self._config.queues:
            self._collector.refuse(path, f"{problem}.", suggest(name, known))
        else:
            fix = "Remove it, or add it to the config's `queues`."
            self._collector.warn(path, f"{problem}, so the batch joins the only one.", fix)
        return None

    def _clusters(
        self, queue: str | None, named: Sequence[str], of_caller: Sequence[str]
    ) -> list[str]:
        """Return the clusters that the batch may use. If it has none, its submission says why."""
        job = Job.model_construct(main=self._request.file, queue=queue, cluster=tuple(named))
        try:
            names = [it for it in self._config.clusters_of(job) if it in (of_caller or [it])]
        except InvalidInput:
            names = []
        return names or self._config.cluster_names[:1]

    def _default_filesystem(self, queue: str | None, clusters: Sequence[str]) -> _Filesystem:
        config, urls = self._config, set()
        of_queue = config.queues.get(queue or config.defaults.queue or DEFAULT_QUEUE)
        for name in clusters:
            own = (it.defaults for it in (config.clusters.get(name), of_queue) if it)
            confs = (*(it.spark_conf for it in (config.plugins, config.defaults, *own)), self._conf)
            url = next((c[_DEFAULT_FS] for c in reversed(confs) if _DEFAULT_FS in c), "")
            urls.add(url.rstrip("/"))
        backends = {config.for_cluster(name).backend for name in clusters}
        return _Filesystem(None if len(urls) > 1 else urls.pop(), bool(backends & _ON_KUBERNETES))

    def _files(self, name: str, filesystem: _Filesystem) -> list[str]:
        field = to_camel(name)
        listed: list[tuple[FieldPath, str]] = [
            ((field, index), text) for index, text in enumerate(getattr(self._request, name))
        ]
        keys = [key for key, each in DEPS_BY_KEY.items() if each == name]
        listed += [(("conf", k), self._conf.pop(k, "")) for k in (*keys, f"{YARN}dist.{field}")]
        return [
            self._to_url(item, path, filesystem)
            for path, text in listed
            for item in _split_commas(text)
        ]

    def _to_url(self, location: str, path: FieldPath, filesystem: _Filesystem) -> str:
        """Turn a path into a URL on the default filesystem, or else into a `local://` one.

        A Livy client uploads nothing, so a path can only name a file that Spark can reach.
        """
        if not is_shipped(location):
            return location
        if (url := filesystem.url if location.startswith("/") else "") is None:
            problem = f"The batch's clusters differ in `{_DEFAULT_FS}`, so {location} is ambiguous."
            fix = "Give a URL, or choose one cluster with the conf `berth.cluster`."
            self._collector.refuse(path, problem, fix)
            return f"local://{quote(location)}"  # So that the rest is checked too.
        if not is_shipped(url := url + quote(location, safe="/:#%*=+@")):
            return url
        with self._collector.at(*path):
            url = f"local://{_absolute_path(url)}"
            if filesystem.is_in_image:
                problem = f"{location} is looked for in the job's image."
                fix = f"Write {url} to say so, or give a URL such as s3a://BUCKET/KEY."
                self._collector.warn(path, problem, fix)
        return url

    def _sizes(self) -> Json:
        roles: Json = {"driver": {}, "executor": {}}
        given = self._request.to_json()
        for name, key in CONF_KEY_BY_SIZE_FIELD.items():
            if name in given:
                if self._conf.pop(key, None) not in (None, str(given[name])):
                    self._warn_overridden(key, name)
                role, field = FIELD_BY_KEY[key]
                roles[role][field] = given[name]
        if roles["executor"].get("instances") == 0:  # Only the conf key may be 0.
            self._conf[INSTANCES] = str(roles["executor"].pop("instances"))
        return roles

    def _berth_fields(self) -> Json:
        fields: Json = {}
        for key in [key for key in self._conf if key.lower().startswith("berth.")]:
            value = self._conf.pop(key)
            if key in BERTH_KEYS:
                fields.update([field_of_key(key, value)])
            else:
                fix = suggest(key, (*BERTH_KEYS, RETRY_KEY))
                self._collector.refuse(("conf", key), "Berth has no such key.", fix)
        return fields

    def _convert_yarn_keys(self) -> None:
        """Replace each `spark.yarn.*` key with its equivalent, or drop it with a warning."""
        for key in [key for key in self._conf if key.startswith(YARN)]:
            value, equivalent = self._conf.pop(key), equivalent_key(key)
            if equivalent is None:
                problem = "Only YARN reads this, so it is left out."
                self._collector.warn(("conf", key), problem, "Remove it.")
            elif self._conf.setdefault(equivalent, value) != value:
                self._warn_overridden(key, f"conf.{equivalent}")

    def _warn_overridden(self, key: str, winner: str) -> None:
        problem = f"This disagrees with `{winner}`, which wins."
        self._collector.warn(("conf", key), problem, "Keep one of the two.")


def _split_commas(text: str) -> Iterable[str]:
    """Split an entry that holds several files, as Livy's comma-joined lists allow."""
    return filter(None, map(str.strip, text.split(",")))


def _absolute_path(location: str) -> str:
    path = location[5:] if location.lower().startswith("file:") else location
    if path.startswith("//"):
        host, slash, rest = path[2:].partition("/")
        path = slash + rest if host in ("", "localhost") else ""
    if not path.startswith("/"):
        fix = "Give a URL, or the absolute path of a file that is where Spark runs."
        raise InvalidValue.of(f"{location} is not an absolute path.", fix)
    return path
