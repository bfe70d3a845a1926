"""Finds the conf that Spark would refuse, where that shows only once the layers have merged."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from orchestrator.errors import Fault
from orchestrator.plan.sizing import release
from orchestrator.plan.spark_ports import PORT_KEYS, service_ports
from orchestrator.spec.checks.conf import SIZE_KEYS, check_java_options, microseconds
from orchestrator.spec.spark_conf import DYNAMIC, K8S
from orchestrator.spec.validation import FaultCollector

_TIMEOUT, _HEARTBEAT = "spark.network.timeout", "spark.executor.heartbeatInterval"
_PAIRS = (
    ("spark.kerberos.principal", "spark.kerberos.keytab"),
    (f"{K8S}.kerberos.tokenSecret.name", f"{K8S}.kerberos.tokenSecret.itemKey"),
)
_EXCLUSIVE = (f"{K8S}.kerberos.krb5.path", f"{K8S}.kerberos.krb5.configMapName")
_ENCRYPTION = ("spark.network.crypto.enabled", "spark.authenticate.enableSaslEncryption")


def conf_faults(conf: Mapping[str, str], version: str) -> Iterator[Fault]:
    def is_on(key: str) -> bool:
        return conf.get(key, "").strip().lower() == "true"

    for pair in _PAIRS:
        for key, other in (pair, pair[::-1]):
            if key in conf and other not in conf:
                yield Fault(("sparkConf", key), "Spark refuses this alone.", f"Add `{other}`.")
    if all(key in conf for key in _EXCLUSIVE):
        problem = f"Spark refuses this together with `{_EXCLUSIVE[1]}`."
        yield Fault(("sparkConf", _EXCLUSIVE[0]), problem, "Keep one of the two.")
    for key in filter(is_on, _ENCRYPTION):
        if not is_on("spark.authenticate"):
            problem = "Spark encrypts only connections that it authenticates."
            yield Fault(("sparkConf", key), problem, "Add `spark.authenticate: true`.")
    keeps_shuffle = (
        is_on(f"{DYNAMIC}.shuffleTracking.enabled")
        or is_on("spark.shuffle.service.enabled")
        or "spark.shuffle.sort.io.plugin.class" in conf
        or is_on("spark.storage.decommission.shuffleBlocks.enabled")
    )
    if is_on(f"{DYNAMIC}.enabled") and not keeps_shuffle:
        problem = "Spark refuses dynamic allocation with nothing that keeps shuffle data."
        path = ("dynamicAllocation", "shuffleTrackingEnabled")
        yield Fault(path, problem, "Turn shuffle tracking on, or name a shuffle plugin.")
    yield from _faults_in_version(conf, version)
    yield from _heartbeat_faults(conf)
    yield from _port_faults(conf, version)


def _faults_in_version(conf: Mapping[str, str], version: str) -> list[Fault]:
    """Return what only Spark 3 refuses, or only Spark 4. Any layer may give the version."""
    collector = FaultCollector()
    if release(version) >= (4, 0):
        with collector.at("sparkConf", key := "spark.executor.defaultJavaOptions"):
            check_java_options(conf.get(key, ""), "executor")
    else:
        for key in SIZE_KEYS:
            if (size := conf.get(key, "").strip().lower()).endswith(("i", "ib")):
                fix = f"Write {size.rpartition('i')[0]}, which is the same size."
                collector.refuse(("sparkConf", key), "Spark 3 knows no such unit.", fix)
    return collector.faults


def _heartbeat_faults(conf: Mapping[str, str]) -> Iterator[Fault]:
    timeout, interval = conf.get(_TIMEOUT, "120s"), conf.get(_HEARTBEAT, "10s")
    longer, shorter = microseconds(timeout, "s"), microseconds(interval, "ms")
    if longer is not None and shorter is not None and longer <= shorter:
        problem = f"Spark needs a network timeout, {timeout}, above the heartbeat's, {interval}."
        key = _HEARTBEAT if _HEARTBEAT in conf else _TIMEOUT
        yield Fault(("sparkConf", key), problem, f"Raise `{_TIMEOUT}`, or lower `{_HEARTBEAT}`.")


def _port_faults(conf: Mapping[str, str], version: str) -> Iterator[Fault]:
    """Yield the ports that the driver's Service would list twice."""
    first_by_number: dict[int, str] = {}
    for name, number in service_ports(conf, version).items():
        if (first := first_by_number.setdefault(number, name)) != name:
            key = next(key for key in (PORT_KEYS[name][0], PORT_KEYS[first][0]) if key in conf)
            problem = f"The driver's ports `{first}` and `{name}` are both {number}."
            yield Fault(("sparkConf", key), problem, "Give each a number of its own.")
