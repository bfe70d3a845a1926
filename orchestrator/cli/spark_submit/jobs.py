"""Turns spark-submit's arguments into a job, and packs the files that it names."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic.alias_generators import to_camel

from orchestrator.cli import console
from orchestrator.cli.job_files import PackedJob, pack_read_jobs, report_reading
from orchestrator.cli.overrides import executors_for_total_cores, is_backends_choice
from orchestrator.cli.spark_submit.arguments import MASTER, WAIT_KEYS, Arguments
from orchestrator.errors import Fault, FieldPath, InvalidInput, TooLarge
from orchestrator.job_files.local_paths import resolve_conf_value, resolve_list, resolve_path
from orchestrator.job_files.reader import LocalJobReader
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.job import Deps, is_shipped, type_of
from orchestrator.spec.messages import suggest
from orchestrator.spec.read import yarn
from orchestrator.spec.read.job import JobFile
from orchestrator.spec.read.livy_names import BERTH_KEYS, BERTH_ONLY_FIELDS, field_of_key
from orchestrator.spec.spark_conf import DEPS_BY_KEY, FIELD_BY_KEY, INSTANCES, K8S
from orchestrator.spec.validation import FaultCollector

_CORES, _TOTAL_CORES = "spark.executor.cores", "spark.cores.max"
_QUEUE = f"{yarn.YARN}queue"
# The starts of keys that tell spark-submit how to do what Berth does in its place.
_SUBMITTERS_KEYS = (
    *WAIT_KEYS.values(),
    f"{K8S}.authenticate.submission.",
    f"{K8S}.context",
    f"{K8S}.file.upload.path",
    f"{K8S}.submission.",
)
_KEY_BY_FIELD: dict[FieldPath, str] = {
    **{tuple(map(to_camel, field)): key for key, field in FIELD_BY_KEY.items()},
    **{("deps", to_camel(name)): key for key, name in DEPS_BY_KEY.items()},
    **{(name,): f"berth.{name}" for name in BERTH_ONLY_FIELDS},
    ("name",): "spark.app.name",
    ("queue",): _QUEUE,
}
_OPTION_BY_FIELD = {"mainClass": "--class", "proxyUser": "--proxy-user"}
# The fixes that speak of a job file, and what to say in their place.
_FIXES = {
    "Paths are relative to the job file.": "Paths start from the working directory.",
    "or set `type`.": "or give --class.",
}


def read_job(arguments: Arguments) -> JobFile:
    """Return the job that a checked command line stands for, and print its warnings."""
    data = json.dumps(_to_document(arguments)).encode()
    reader = LocalJobReader(data, None, dict, Path(), lambda fault: _relocate(arguments, fault))
    report_reading(reader, is_verbose="--verbose" in arguments.line.options)
    return reader.finish()


def pack(arguments: Arguments, jobs: JobFile, skip: Collection[Path]) -> PackedJob:
    """Pack the files that a job names, and its script's folder if Spark could import from that."""
    main = jobs.jobs[0].main
    if not (is_shipped(main) and Path(main).is_file()):
        return pack_read_jobs(jobs, Path(), skip)[0]
    folder, problem = Path(main).parent, None
    if type_of(main) == "Python" and not arguments.is_cluster_mode:
        # Nothing hidden can be imported, and in a home folder it holds credentials.
        hidden = [each.resolve() for each in folder.glob(".*")]
        try:
            return pack_read_jobs(jobs, Path(), [*skip, *hidden])[0]
        except (InvalidInput, TooLarge) as error:  # A script may be anywhere, as in /tmp.
            problem = error.message.partition("\n")[0]
    packed = pack_read_jobs(jobs, Path(), [each.resolve() for each in folder.glob("*")])[0]
    if problem:
        fix = "If the script imports its neighbours, name them in --py-files."
        console.warn(f"{problem} So only the files on the command line are shipped. {fix}")
    return packed


def _to_document(arguments: Arguments) -> Json:
    line, collector = arguments.line, FaultCollector()
    conf = {key: entry.value for key, entry in arguments.conf.items()}
    job: Json = {
        "main": resolve_path(line.main or ""),
        "args": line.args,
        "mainClass": line.options.get("--class") or None,
        "proxyUser": line.options.get("--proxy-user") or None,
        "name": conf.pop("spark.app.name", None) or None,
        "queue": conf.pop(_QUEUE, None) or None,
        "retries": yarn.pop_retries(conf, collector, ("sparkConf",)),
        "deps": _pop_deps(conf),
    }
    job |= _pop_berth_fields(conf, collector)
    conf = _sizes_from_cores(conf) | _gpu_vendors(conf) | conf
    if "--supervise" in line.options and conf.get(MASTER, "").startswith("spark"):
        problem = "--supervise: Berth does not restart a driver without end."
        collector.warn((), problem, "Set a count with --conf berth.retries=N.")
    job["sparkConf"] = _for_the_job(conf, collector)
    if collector.faults:
        raise InvalidInput(_relocate(arguments, each) for each in collector.faults)
    console.warn(*(_relocate(arguments, each) for each in collector.warnings))
    return job


def _sizes_from_cores(conf: dict[str, str]) -> dict[str, str]:
    """Return the sizes that stand for a standalone master's way of sharing out cores."""
    sizes, master = {}, conf.get(MASTER, "")
    # There an executor has all of its machine's cores by default, so any task fits.
    if master.startswith(("local", "spark")) and "spark.task.cpus" in conf:
        sizes[_CORES] = conf["spark.task.cpus"]
    if total := conf.get(_TOTAL_CORES):
        count = executors_for_total_cores(total, (sizes | conf).get(_CORES), master)
        sizes |= {INSTANCES: count} if count else {}
    return sizes


def _gpu_vendors(conf: dict[str, str]) -> dict[str, str]:
    """Return the vendor, which only Kubernetes needs, for each role that asks for GPUs."""
    if not conf.get(MASTER, "").startswith(("local", "spark", "yarn")):
        return {}
    prefixes = (f"spark.{role}.resource.gpu" for role in ROLES)
    return {f"{each}.vendor": "nvidia.com" for each in prefixes if f"{each}.amount" in conf}


def _pop_deps(conf: dict[str, str]) -> Json:
    deps = {}
    for key, name in DEPS_BY_KEY.items():
        keys = [key, f"{yarn.YARN}dist.{to_camel(name)}"] if name in Deps.FILE_LISTS else [key]
        items = (item for each in keys for item in resolve_list(name, conf.pop(each, "")))
        deps[to_camel(name)] = list(dict.fromkeys(items))
    return deps


def _pop_berth_fields(conf: dict[str, str], collector: FaultCollector) -> Json:
    """Take out keys such as `berth.priority`, which set a field as they do in a Livy batch."""
    given = {key: conf.pop(key) for key in list(conf) if key.lower().startswith("berth.")}
    for key in given.keys() - set(BERTH_KEYS):
        collector.refuse(("sparkConf", key), "Berth has no such key.", suggest(key, BERTH_KEYS))
    fields = (field_of_key(key, text) for key, text in given.items() if key in BERTH_KEYS)
    return {name: value for name, value in fields if name in BERTH_ONLY_FIELDS}


def _for_the_job(conf: dict[str, str], collector: FaultCollector) -> dict[str, str]:
    """Return the entries that the job itself needs, with YARN's keys converted or left out."""
    kept = {}
    for given, value in conf.items():
        key = given
        if not key.startswith("spark."):
            fix = f"For Hadoop, write `spark.hadoop.{key}`."
            collector.warn(("sparkConf", key), "Spark ignores keys with no `spark.`.", fix)
            continue
        if key.startswith(yarn.YARN):
            key = yarn.equivalent_key(key) or ""
        is_replaced = key != given and key in conf
        is_berths = is_backends_choice(key, value) or key.startswith(_SUBMITTERS_KEYS)
        if key and not (is_replaced or is_berths):
            kept[key] = resolve_conf_value(key, value)
    return kept


def _relocate(arguments: Arguments, fault: Fault) -> Fault:
    """Give a fault in the job the option or the file's line, and not a job file's field."""
    for old, new in _FIXES.items():
        fault = replace(fault, fix=fault.fix.replace(old, new))
    path = fault.path
    if fault.source or not path:
        return fault
    key = str(path[1]) if path[0] == "sparkConf" and path[1:] else _KEY_BY_FIELD.get(path[:2], "")
    for given in (key, *(each for each in arguments.conf if yarn.equivalent_key(each) == key)):
        if given in arguments.conf:
            return arguments.locate(given, fault)
    if path[0] == "main" or path[0] in _OPTION_BY_FIELD:
        return replace(fault, path=(), source=_OPTION_BY_FIELD.get(str(path[0])))
    return fault
