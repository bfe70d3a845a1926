"""Applies `--set` and spark-submit's flags to a job. The command line wins over the file."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.cli.options import JobOverrides
from orchestrator.cli.properties_files import Property, default_files, read_properties
from orchestrator.errors import InvalidInput
from orchestrator.job_files.local_paths import KEYTAB, resolve_conf_value, resolve_list
from orchestrator.spec.assignments import (
    KeyPath,
    assign,
    get_at,
    parse_path,
    put_at,
    read_assignment,
    split_assignment,
)
from orchestrator.spec.fields import Json
from orchestrator.spec.job import SparkDeps
from orchestrator.spec.merging import copy_json
from orchestrator.spec.parsers import values
from orchestrator.spec.read import yarn
from orchestrator.spec.spark_conf import INSTANCES
from orchestrator.spec.validation import FaultCollector, InvalidValue

_PATH_BY_FLAG = {
    "name": "name",
    "main_class": "mainClass",
    "queue": "queue",
    "proxy_user": "proxyUser",
    "principal": "sparkConf.spark.kerberos.principal",
    "keytab": f"sparkConf.{KEYTAB}",
    "master": "sparkConf.spark.master",
    "driver_memory": "driver.memory",
    "driver_cores": "driver.cores",
    "driver_java_options": "driver.javaOptions",
    "driver_class_path": "sparkConf.spark.driver.extraClassPath",
    "driver_default_class_path": "sparkConf.spark.driver.defaultExtraClassPath",
    "driver_library_path": "sparkConf.spark.driver.extraLibraryPath",
    "executor_memory": "executor.memory",
    "executor_cores": "executor.cores",
    "num_executors": "executor.instances",
}


def read_conf_files(overrides: JobOverrides) -> dict[str, Property]:
    """Return the entries of the flags' properties files, except those that `--conf` replaces."""
    defaults = default_files(os.environ) if overrides.load_spark_defaults else []
    given = filter(None, (overrides.properties_file, *overrides.extra_properties_file))
    replaced = {each.partition("=")[0] for each in overrides.conf}
    entries = read_properties([*defaults, *given])
    return {key: entry for key, entry in entries.items() if key not in replaced}


def apply_overrides(
    job: Json, overrides: JobOverrides, properties: Mapping[str, Property], args: Sequence[str]
) -> Json:
    """Return a copy of a job's document with the flags applied, over their files' `properties`.

    Flags such as `--jars` add to the file's lists. `args`, if there are any, replace the file's.
    """
    job = copy_json(job)
    for steps, value in _assignments(overrides, properties):
        if len(steps) == 2 and steps[0] == "sparkConf" and isinstance(value, str):
            is_backends = is_backends_choice(steps[1], value)
            value = None if is_backends else resolve_conf_value(steps[1], value)
        assign(job, steps, value)
    for name in SparkDeps.model_fields:
        if listed := getattr(overrides, name):
            given = get_at(job, ("deps", to_camel(name))) or []
            put_at(
                job,
                ("deps", to_camel(name)),
                [*([given] if isinstance(given, str) else given), *resolve_list(name, listed)],
            )
    if (total := overrides.total_executor_cores) and not overrides.num_executors:
        cores = get_at(job, ("executor", "cores")) or get_at(
            job, ("sparkConf", "spark.executor.cores")
        )
        if count := executors_for_total_cores(total, cores, overrides.master):
            assign(job, ("executor", "instances"), count)
    return {**job, "args": list(args)} if args else job


def is_backends_choice(key: str, value: str) -> bool:
    """Tell whether a conf entry only says which cluster manager runs the job, and how."""
    is_cluster = key == "spark.master" and not value.startswith("local")
    return is_cluster or key == "spark.submit.deployMode"


def executors_for_total_cores(total: str, cores: object, master: str | None) -> str | None:
    """Return the count of executors that `--total-executor-cores` stands for.

    As in Spark, it stands for none with a master of YARN or Kubernetes.
    """
    with (collector := FaultCollector()).at("--total-executor-cores"):
        total_cores = values.whole_number(1)(total)
    if collector.faults:
        raise InvalidInput(collector.faults)
    if (master or "").startswith(("yarn", "k8s")):
        return None
    with contextlib.suppress(InvalidValue):  # Reading the job reports faulty cores.
        return str(max(1, total_cores // values.cores(cores or 1)))
    return None


def _assignments(
    overrides: JobOverrides, properties: Mapping[str, Property]
) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the path and the value that each flag sets. A later one wins over an earlier one."""
    conf = {key: entry.value for key, entry in properties.items()}
    conf |= (split_assignment("--conf", each) for each in overrides.conf)
    is_for_yarn = (overrides.master or conf.get("spark.master")) == "yarn"
    for key, value in conf.items():
        equivalent = yarn.equivalent_key(key) if is_for_yarn else None
        if equivalent not in conf:
            yield ("sparkConf", equivalent or key), value
    for flag, path in _PATH_BY_FLAG.items():
        if (value := getattr(overrides, flag)) is not None:
            # Only the conf key may be 0, as it is with dynamic allocation.
            is_none = flag == "num_executors" and value == "0"
            yield ("sparkConf", INSTANCES) if is_none else parse_path(path), value
    for path, value in map(read_assignment, overrides.set):
        yield parse_path(path), value
