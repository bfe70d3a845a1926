"""Reads the body of Livy's `POST /batches` as a job."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import orjson
from pydantic import BeforeValidator, model_validator
from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import values
from orchestrator.spec.config import DEFAULT_QUEUE, Config
from orchestrator.spec.fields import Cores, Json, Line, Lines, Model, Size, empty_map
from orchestrator.spec.findings import Findings, refused, suggest
from orchestrator.spec.job import Arguments, Deps, ExecutorsOrNone, is_shipped
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.read.job import read_jobs
from orchestrator.spec.read.livy_terms import KEY_BY_SIZE, OWN_FIELDS, in_livy_terms
from orchestrator.spec.spark_conf import DEPS_BY_KEY, FIELD_BY_KEY, INSTANCES, K8S, SparkConf

_KEY = "berth.idempotencyKey"
_OWN_KEYS = (_KEY, *(f"berth.{name}" for name in OWN_FIELDS))
_DEFAULT_FS = "spark.hadoop.fs.defaultFS"
_YARN = "spark.yarn."
_YARN_ENV = f"{_YARN}appMasterEnv."
_YARN_ALIASES = {
    f"{_YARN}driver.memoryOverhead": "spark.driver.memoryOverhead",
    f"{_YARN}executor.memoryOverhead": "spark.executor.memoryOverhead",
    f"{_YARN}keytab": "spark.kerberos.keytab",
    f"{_YARN}principal": "spark.kerberos.principal",
}


def _without_blanks(value: Any) -> Any:
    return [each for each in value if each != ""] if isinstance(value, list) else value


def _without_nulls(value: Any) -> Any:
    return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


Files = Annotated[Lines, BeforeValidator(_without_blanks)]


class BatchRequest(Model):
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
    num_executors: ExecutorsOrNone | None = None
    queue: Line | None = None
    name: Line | None = None
    proxy_user: Line | None = None
    conf: Annotated[SparkConf, BeforeValidator(_without_nulls)] = empty_map()

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, content: Any) -> Any:
        """Forms and templates send "" for a field that was left empty."""
        if not isinstance(content, dict):
            return content
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in content.items() if value != "" or key not in known}


@dataclass(frozen=True)
class Submission:
    job: bytes  # In Berth's own form.
    key: str | None
    warnings: tuple[Fault, ...]  # In Livy's terms.
    repeated: frozenset[str]  # What reading `job` warns of again, in Berth's terms.


def read_batch(data: bytes, config: Config, *, do_as: str | None = None) -> Submission:
    """Raise InvalidInput with every fault, each under the name that the request gave it.

    `do_as` is the user for whom a gateway such as Knox speaks. It beats `proxyUser`, as in Livy.
    """
    documents, findings = parse_documents(data), Findings()
    if len(documents) != 1:
        raise InvalidInput.of("Expected one JSON object.", 'Send at least {"file": "..."}.')
    if not (request := findings.validate(BatchRequest, content := documents[0].content)):
        raise InvalidInput(findings.faults)
    if isinstance(conf := content.get("conf"), dict):
        for name in (name for name, value in conf.items() if value is None):
            findings.warn(("conf", name), "This is null, so it is left out.", "Give it a value.")
    if do_as and request.proxy_user not in (None, do_as):
        findings.warn(("proxyUser",), f"The URL's doAs={do_as} wins.", "Keep one of the two.")
    request = request.model_copy(update={"proxy_user": do_as or request.proxy_user})
    reader = _Reader(request, config, findings)
    key, job = reader.key(), orjson.dumps(reader.job())
    try:
        warnings = read_jobs(job).warnings
    except InvalidInput as error:
        findings.faults += map(in_livy_terms, error.faults)
    if findings.faults:
        raise InvalidInput(findings.faults)
    findings.warnings += map(in_livy_terms, warnings)
    return Submission(job, key, tuple(findings.warnings), frozenset(map(str, warnings)))


class _Reader:
    """Takes out of the conf what Berth has a field for. The rest goes to Spark."""

    def __init__(self, request: BatchRequest, config: Config, findings: Findings) -> None:
        self._request, self._config, self._findings = request, config, findings
        self._conf = dict(request.conf)

    def key(self) -> str | None:
        with self._findings.at("conf", _KEY):
            return values.idempotency_key(self._conf.pop(_KEY)) if _KEY in self._conf else None
        return None

    def job(self) -> Json:
        request, queue = self._request, self._queue()
        filesystem = self._default_filesystem(queue)
        job = {
            "main": self._locate(request.file, ("file",), filesystem),
            "mainClass": request.class_name,
            "args": request.args,
            "name": request.name,
            "queue": queue,
            "proxyUser": request.proxy_user,
            "deps": {to_camel(name): self._files(name, filesystem) for name in Deps.FILE_LISTS},
            "retries": self._yarn_retries(),
        }
        self._leave_yarn()
        return job | self._sizes() | self._own_fields() | {"sparkConf": self._conf}

    def _queue(self) -> str | None:
        in_conf = self._conf.pop(f"{_YARN}queue", None)
        path = ("queue",) if self._request.queue else ("conf", f"{_YARN}queue")
        if not (name := self._request.queue or in_conf):
            return None
        if in_conf not in (None, name):
            self._outvoted(f"{_YARN}queue", "queue")
        known = {DEFAULT_QUEUE, *self._config.queues}
        # YARN's queues form a tree, in which a leaf also goes by its last name.
        for each in (name, name.removeprefix("root."), name.rpartition(".")[2]):
            if each in known:
                return each
        problem = f"The config has no queue named {name!r}"
        if self._config.queues:
            self._findings.refuse(path, f"{problem}.", suggest(name, known))
        else:
            fix = "Remove it, or add it to the config's `queues`."
            self._findings.warn(path, f"{problem}, so the batch joins the only one.", fix)
        return None

    def _default_filesystem(self, queue: str | None) -> str:
        config = self._config
        own = config.queues.get(queue or config.defaults.queue or DEFAULT_QUEUE)
        layers = (config.plugins, config.defaults, *([own.defaults] if own else []))
        confs = (*(layer.spark_conf for layer in layers), self._conf)
        return next((c[_DEFAULT_FS] for c in reversed(confs) if _DEFAULT_FS in c), "")

    def _files(self, name: str, filesystem: str) -> list[str]:
        field = to_camel(name)
        listed: list[tuple[FieldPath, str]] = [
            ((field, index), text) for index, text in enumerate(getattr(self._request, name))
        ]
        keys = [key for key, each in DEPS_BY_KEY.items() if each == name]
        listed += [(("conf", k), self._conf.pop(k, "")) for k in (*keys, f"{_YARN}dist.{field}")]
        return [
            self._locate(item, path, filesystem) for path, text in listed for item in _items(text)
        ]

    def _locate(self, location: str, path: FieldPath, filesystem: str) -> str:
        """Livy ships nothing, so a path names a file that is already somewhere."""
        if not is_shipped(location):
            return location
        url = filesystem.rstrip("/") if location.startswith("/") else ""
        if not is_shipped(url := url + quote(location, safe="/:#%*=+@")):
            return url
        with self._findings.at(*path):
            url = f"local://{_absolute_path(url)}"
            if self._config.backend in ("direct", "operator"):
                problem = f"{location} is looked for in the job's image."
                fix = f"Write {url} to say so, or give a URL such as s3a://BUCKET/KEY."
                self._findings.warn(path, problem, fix)
        return url

    def _sizes(self) -> Json:
        roles: Json = {"driver": {}, "executor": {}}
        given = self._request.to_json()
        for name, key in KEY_BY_SIZE.items():
            if name in given:
                if self._conf.pop(key, None) not in (None, str(given[name])):
                    self._outvoted(key, name)
                role, field = FIELD_BY_KEY[key]
                roles[role][field] = given[name]
        if roles["executor"].get("instances") == 0:  # It suits dynamic allocation, as conf does.
            self._conf[INSTANCES] = str(roles["executor"].pop("instances"))
        return roles

    def _own_fields(self) -> Json:
        fields = {}
        for key in [key for key in self._conf if key.lower().startswith("berth.")]:
            value = self._conf.pop(key)
            if key in _OWN_KEYS:
                fields[key.removeprefix("berth.")] = value
            else:
                fix = suggest(key, _OWN_KEYS)
                self._findings.refuse(("conf", key), "Berth has no such key.", fix)
        return fields

    def _yarn_retries(self) -> int | None:
        if (key := f"{_YARN}maxAppAttempts") in self._conf:
            with self._findings.at("conf", key):
                return values.whole_number(1)(self._conf.pop(key)) - 1
        return None

    def _leave_yarn(self) -> None:
        for key in [key for key in self._conf if key.startswith(_YARN)]:
            value, twin = self._conf.pop(key), _YARN_ALIASES.get(key)
            if key.startswith(_YARN_ENV):
                twin = f"{K8S}.driverEnv.{key.removeprefix(_YARN_ENV)}"
            if twin is None:
                problem = "Only YARN reads this, so it is left out."
                self._findings.warn(("conf", key), problem, "Remove it.")
            elif self._conf.setdefault(twin, value) != value:
                self._outvoted(key, f"conf.{twin}")

    def _outvoted(self, key: str, winner: str) -> None:
        problem = f"This disagrees with `{winner}`, which wins."
        self._findings.warn(("conf", key), problem, "Keep one of the two.")


def _items(text: str) -> Iterable[str]:
    """Livy joins a list with commas, so one entry may hold several files."""
    return filter(None, map(str.strip, text.split(",")))


def _absolute_path(location: str) -> str:
    path = location[5:] if location.lower().startswith("file:") else location
    if path.startswith("//"):
        host, slash, rest = path[2:].partition("/")
        path = slash + rest if host in ("", "localhost") else ""
    if not path.startswith("/"):
        fix = "Give a URL, or the absolute path of a file that is where Spark runs."
        raise refused(f"{location} is not an absolute path.", fix)
    return path
