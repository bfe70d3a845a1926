"""Merges the layers' Spark conf. A field becomes its key first, so the later layer wins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.errors import Fault
from orchestrator.plan.layers import BERTH, JOB, Layer, last
from orchestrator.plan.sizing import release
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES, RoleName
from orchestrator.spec.job import Settings
from orchestrator.spec.spark_conf import (
    BACKEND_KEYS,
    DEPS_BY_KEY,
    DYNAMIC,
    FIELD_BY_KEY,
    INSTANCES,
    K8S,
    field_value,
    with_ids,
)

# By key, the value and the layer that it came from.
SourcedConf = dict[str, tuple[str, str]]


def merge_conf(layers: Sequence[Layer], job: Job) -> SourcedConf:
    """Return each key's last value, with Berth's defaults for the sizes that no layer gives."""
    conf: SourcedConf = {}
    for layer in layers:
        conf |= {key: (value, layer.source) for key, value in _entries(layer.settings, conf)}
    if not conf.get("spark.master", ("local",))[0].startswith("local"):
        del conf["spark.master"]
    # The operator's defaults differ with its webhook on and off, so nothing is left to them.
    for role in ROLES:
        conf.setdefault(f"spark.{role}.cores", ("1", BERTH))
        conf.setdefault(f"spark.{role}.memory", ("1024m", BERTH))
    if conf.get(f"{DYNAMIC}.enabled", ("false",))[0] == "true":
        # Kubernetes has no shuffle service, and Spark refuses to start with neither.
        conf.setdefault(f"{DYNAMIC}.shuffleTracking.enabled", ("true", BERTH))
        _fit_default_instances(conf)
    else:
        conf.setdefault(INSTANCES, ("1" if job.written_as == "SparkApplication" else "2", BERTH))
    return conf


def _entries(layer: Settings, below: SourcedConf) -> list[tuple[str, str]]:
    entries = [
        (key, value)
        for key, value in layer.spark_conf.items()
        if key not in BACKEND_KEYS and key not in DEPS_BY_KEY
    ]
    given = layer.model_fields_set
    for key, field in FIELD_BY_KEY.items():
        if field[0] in given and (value := field_value(layer, key)) is not None:
            entries.append((key, value))
    for role in ROLES:
        # Spark would lay a lower layer's amount over the limit that `gpu` puts in the template.
        if (gpu := layer.role(role).gpu) and f"spark.{role}.resource.gpu.amount" in below:
            entries.append((f"spark.{role}.resource.gpu.amount", str(gpu.quantity)))
            entries.append((f"spark.{role}.resource.gpu.vendor", gpu.name.partition("/")[0]))
    return entries


def _fit_default_instances(conf: SourcedConf) -> None:
    """Drop a default count of executors that would pass dynamic allocation's maximum."""
    count, source = conf.get(INSTANCES, ("1", JOB))
    most = conf.get(f"{DYNAMIC}.maxExecutors", (count,))[0]
    if count == "0" or (source != JOB and int(count) > int(most)):
        del conf[INSTANCES]


def executors_at_start(conf: Mapping[str, str]) -> int:
    """Return how many executors Spark asks for at first."""
    least = int(conf.get(f"{DYNAMIC}.enabled") == "true")  # The first task asks for one.
    return max(least, executors_before_tasks(conf))


def executors_before_tasks(conf: Mapping[str, str]) -> int:
    """Return how many executors Spark asks for before it has any task to run."""
    is_dynamic = conf.get(f"{DYNAMIC}.enabled") == "true"
    keys = (f"{DYNAMIC}.minExecutors", f"{DYNAMIC}.initialExecutors") if is_dynamic else ()
    return max(int(conf.get(key, 0)) for key in (INSTANCES, *keys))


def executors_kept(conf: Mapping[str, str]) -> int:
    """Return how many executors dynamic allocation keeps when the job is idle."""
    return int(conf.get(f"{DYNAMIC}.minExecutors", 0))


def min_executors(layers: Sequence[Layer], wanted: int) -> int:
    return min(wanted, int(last((layer.settings.executor.min_instances for layer in layers), 1)))


def executor_count_faults(conf: Mapping[str, str], job: Job) -> Iterator[Fault]:
    wanted = executors_at_start(conf)
    if wanted < 1:
        problem = "With no executors, no task would ever run."
        yield Fault(("sparkConf", INSTANCES), problem, "Use at least 1, or dynamic allocation.")
    most = conf.get(f"{DYNAMIC}.maxExecutors")
    if conf.get(f"{DYNAMIC}.enabled") == "true" and most and wanted > int(most):
        problem = f"The job starts with {wanted} executors, but may have at most {most}."
        fix = "Raise it, or lower `instances`, `initialExecutors` and `minExecutors`."
        yield Fault(("dynamicAllocation", "maxExecutors"), problem, fix)
    if (least := job.executor.min_instances) and least > wanted:
        problem = f"The job needs {least} executors, but asks for only {wanted}."
        yield Fault(("executor", "minInstances"), problem, "Lower it, or raise `instances`.")


def label_faults(role: RoleName, conf: Mapping[str, str], version: str) -> Iterator[Fault]:
    """Yield the labels with a placeholder that this Spark would send to Kubernetes as it is."""
    for key, value in conf.items():
        has_id = key.startswith(f"{K8S}.{role}.label.") and with_ids(value, role) != value
        if has_id and release(version) < (4, 0):
            problem = f"Spark {version} fills in no ids in labels, and Kubernetes refuses {value}."
            yield Fault(("sparkConf", key), problem, "Make it an annotation, or use Spark 4.")
