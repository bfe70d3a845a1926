"""The layers of settings that apply to a job, weakest first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.spec import Config, Job
from orchestrator.spec.job import Deps, Settings
from orchestrator.spec.spark_conf import DEPS_BY_KEY

JOB = "job"
BERTH = "berth"
SIZING = "sizing"  # What `sizing: auto` has changed, which wins over every layer.
DEFAULT_SPARK_VERSION = "4.0.0"


@dataclass(frozen=True)
class Layer:
    source: str  # Its path in the config, or "job".
    settings: Settings


def layers_of(config: Config, job: Job) -> list[Layer]:
    layers = [Layer("plugins", config.plugins), Layer("defaults", config.defaults)]
    if cluster := config.cluster:
        layers.append(Layer(f"clusters.{cluster}.defaults", config.clusters[cluster].defaults))
    if queue := config.queues.get(name := config.queue_of(job)):
        layers.append(Layer(f"queues.{name}.defaults", queue.defaults))
    return [*(each for each in layers if each.settings.model_fields_set), Layer(JOB, job)]


def last(values: Iterable[Any], default: Any = None) -> Any:
    """Return the last value that was set."""
    for value in values:
        default = default if value is None else value
    return default


def scalar(layers: Sequence[Layer], field: str, default: Any = None) -> Any:
    """Return a field's value in the last layer that sets it."""
    for layer in reversed(layers):
        if (value := getattr(layer.settings, field)) is not None:
            return value
    return default


def spark_version(layers: Sequence[Layer]) -> str:
    version: str = scalar(layers, "spark_version", DEFAULT_SPARK_VERSION)
    return version


def joined(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """Join lists in order, without repeats or empty items."""
    return tuple(dict.fromkeys(item for items in lists for item in items if item))


def merge_deps(layers: Sequence[Layer]) -> Deps:
    lists = defaultdict[str, list[str]](list)
    for layer in layers:
        for name in layer.settings.deps.model_fields_set:
            lists[name] += getattr(layer.settings.deps, name)
        for key in DEPS_BY_KEY.keys() & layer.settings.spark_conf.keys():
            lists[DEPS_BY_KEY[key]] += map(str.strip, layer.settings.spark_conf[key].split(","))
    merged: dict[str, Any] = {name: joined([items]) for name, items in lists.items()}
    return Deps.model_construct(**merged)
