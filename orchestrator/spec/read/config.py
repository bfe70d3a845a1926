"""Reads a config file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import placeholders
from orchestrator.spec.config import DEFAULT_QUEUE, Config, Defaults
from orchestrator.spec.job import Deps, is_pip_file, is_shipped
from orchestrator.spec.messages import suggest
from orchestrator.spec.read import flyte
from orchestrator.spec.read.clusters import check_clusters
from orchestrator.spec.read.config_paths import with_files
from orchestrator.spec.read.consistency import check_layer
from orchestrator.spec.read.documents import Document, parse_leniently, refuse_malformed
from orchestrator.spec.read.flyte_files import read_flyte_file
from orchestrator.spec.spark_conf import DEPS_BY_KEY
from orchestrator.spec.validation import FaultCollector

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_LIMITED = (*_COMPUTE, *(f"limits.{name}" for name in _COMPUTE), "pods", "count/pods")
_MEANT_BY_LIMIT = {
    "cores": "cpu",
    "mem": "memory",
    "gpu": "nvidia.com/gpu",
    "gpus": "nvidia.com/gpu",
}


@dataclass(frozen=True)
class ConfigFile:
    """What `read_config` returns: the config, and warnings about settings that may be mistakes."""

    config: Config
    warnings: tuple[Fault, ...] = ()


def read_config(
    data: bytes, source: str | None = None, *, environ: Mapping[str, str] | None = None
) -> ConfigFile:
    """Read a config from the bytes of a YAML or JSON file: Berth's own, or a whole one of Flyte's.

    Raise InvalidInput with every fault that is found. `source` is the file's name, for faults and
    warnings. `envFromEnv` takes its values from `environ`, which is empty unless you pass one, such
    as `os.environ`. They are read here, once, so that a plan depends on the config alone. So is
    the file of `instanceTypes`. Paths, such as that and a cluster's, are relative to `source`.
    """
    documents, collector = parse_leniently(data, source), FaultCollector()
    document = read_flyte_file(documents, collector) or _own_document(documents, source, collector)
    config = _read_document(document.content, environ or {}, collector)
    config = config and with_files(config, Path(source or "").parent, collector)

    def located(faults: list[Fault]) -> Iterator[Fault]:
        # A placeholder in a typed field is found both as text and by the field's parser.
        return (document.locate(flyte.as_flyte_fault(fault)) for fault in dict.fromkeys(faults))

    if collector.faults or config is None:
        raise InvalidInput(located(collector.faults))
    return ConfigFile(config, tuple(located(collector.warnings)))


def _own_document(
    documents: list[Document], source: str | None, collector: FaultCollector
) -> Document:
    """Return the one document of a config in Berth's own form."""
    refuse_malformed(fault for each in documents for fault in (*each.repeats, *each.unreadable))
    if len(documents) > 1:
        problem = f"A config is one document, and this holds {len(documents)}."
        raise InvalidInput.of(problem, "Remove the `---` between them.", source=source)
    if not documents:
        problem = "This is empty, so Berth's own defaults hold."
        collector.warn((), problem, "Check that it was saved.")
    return documents[0] if documents else Document({}, source)


def _read_document(
    content: Any, environ: Mapping[str, str], collector: FaultCollector
) -> Config | None:
    if isinstance(content, dict) and "plugins" in content:
        plugins = flyte.read_plugins(content["plugins"], collector)
        history = {flyte.HISTORY_SERVER: plugins.pop(flyte.HISTORY_SERVER, None)}
        content = {**history, **content, "plugins": plugins}
    collector.faults += _find_placeholders(content, ())
    if not (config := collector.validate(Config, content)):
        return None

    def resolve_layer(layer: Defaults, *at: str) -> Defaults:
        layer = _with_env_from_env(layer, environ, collector, at)
        check_layer(layer, collector, at)
        _refuse_shipped_files(layer, collector, at)
        if layer.queue and at != ("defaults",):
            collector.refuse(
                (*at, "queue"), "Only the config's own `defaults` can choose a queue.", "Remove it."
            )
        return layer

    queues = {
        name: queue.model_copy(
            update={"defaults": resolve_layer(queue.defaults, "queues", name, "defaults")}
        )
        for name, queue in config.queues.items()
    }
    clusters = {
        name: own.model_copy(
            update={"defaults": resolve_layer(own.defaults, "clusters", name, "defaults")}
        )
        for name, own in config.clusters.items()
    }
    check_clusters(config, collector)
    for name, rules in config.queues.items():
        _check_limits(rules.limits, collector, ("queues", name, "limits"))
    if (queue := config.defaults.queue or DEFAULT_QUEUE) not in (known := {DEFAULT_QUEUE, *queues}):
        collector.refuse(("defaults", "queue"), "There is no such queue.", suggest(queue, known))
    _check_receivers(config, collector)
    _check_bundle_stores(config, collector)
    layers = {name: resolve_layer(getattr(config, name), name) for name in ("plugins", "defaults")}
    return config.model_copy(update={**layers, "queues": queues, "clusters": clusters})


def _check_limits(limits: Mapping[str, str], collector: FaultCollector, at: FieldPath) -> None:
    """Warn of each limit on a resource that no pod can request."""
    for key in limits:
        name = key.removeprefix("requests.")
        is_extended = "/" in name and not name.startswith(("limits.", "count/"))
        if not (name in _LIMITED or is_extended or name.startswith("hugepages-")):
            meant = _MEANT_BY_LIMIT.get(name.lower())
            fix = f"Did you mean `{meant}`?" if meant else suggest(name, _LIMITED)
            collector.warn((*at, key), "No pod requests this, so it limits nothing.", fix)


def _check_receivers(config: Config, collector: FaultCollector) -> None:
    """Refuse a receiver that names an unknown queue, or that cannot be told from an earlier one."""
    # Queues that were refused are missing from the config, and have a fault of their own.
    has_queues = not any(fault.path == ("queues",) for fault in collector.faults)
    for index, receiver in enumerate(config.notify):
        at, earlier = ("notify", index), config.notify[:index]
        for queue in receiver.queues:
            if has_queues and queue not in config.queue_names:
                fix = suggest(queue, config.queue_names)
                collector.refuse((*at, "queues"), f"There is no queue named {queue!r}.", fix)
        if receiver in earlier:
            collector.refuse(at, "This receiver is given twice.", "Keep one of the two.")
        elif receiver.name and receiver.name in (each.name for each in earlier):
            collector.refuse((*at, "name"), "Another receiver has this name.", "Rename one.")


def _check_bundle_stores(config: Config, collector: FaultCollector) -> None:
    stores: dict[FieldPath, str | None] = {(): config.bundle_store}
    stores |= {("clusters", name): own.bundle_store for name, own in config.clusters.items()}
    for at, url in stores.items():
        store = urlsplit(url or "")
        if store.scheme.startswith("s3") and store.netloc not in config.buckets:
            fix = f"Add `{store.netloc}` to `buckets`."
            collector.refuse((*at, "bundleStore"), "The config does not name this bucket.", fix)


def _find_placeholders(value: Any, path: FieldPath) -> Iterator[Fault]:
    if isinstance(value, str):
        # Annotations may hold templates for other tools, such as Vault's agent.
        if any("annotation" in str(step).lower() for step in path):
            pattern = placeholders.OF_A_TOOL
        else:
            is_log_url = any(str(step).endswith(".log.url") for step in path)
            pattern = placeholders.NOT_SPARKS if is_log_url else placeholders.BRACES
        if fault := placeholders.unrendered(value, pattern, path):
            yield fault
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _find_placeholders(step, (*path, step))
            yield from _find_placeholders(item, (*path, step))


def _with_env_from_env(
    layer: Defaults, environ: Mapping[str, str], collector: FaultCollector, at: FieldPath
) -> Defaults:
    """Return the layer with the variables of `envFromEnv` added to its `env`."""
    env = dict(layer.env)
    for name, source in layer.env_from_env.items():
        if source not in environ:
            problem = f"${source} is not set for Berth, so pods get an empty {name}."
            collector.warn((*at, "envFromEnv", name), problem, f"Export {source}.")
        elif name in env and env[name] != environ[source]:
            problem = f"{name} is also given a fixed value, which this replaces."
            collector.warn((*at, "envFromEnv", name), problem, "Keep one of the two.")
        env[name] = environ.get(source, "")
    return layer.model_copy(update={"env": env})


def _refuse_shipped_files(layer: Defaults, collector: FaultCollector, at: FieldPath) -> None:
    """Refuse local files among a layer's dependencies, since only a job has a bundle."""
    for file in filter(is_pip_file, layer.deps.pip):
        fix = "List the packages themselves."
        collector.refuse((*at, "deps", "pip"), f"Only a job can ship a file: {file}.", fix)
    for key, name in DEPS_BY_KEY.items():
        if name in Deps.FILE_LISTS:
            in_conf = layer.spark_conf.get(key, "").replace(",", " ").split()
            for location in filter(is_shipped, (*getattr(layer.deps, name), *in_conf)):
                path = ("sparkConf", key) if location in in_conf else ("deps",)
                fix = "Give a URL, or `local://` and a path where Spark runs."
                collector.refuse((*at, *path), f"Only a job can ship a file: {location}.", fix)
