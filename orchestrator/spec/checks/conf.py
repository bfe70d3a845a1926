"""Spark's rules for the value of one conf key, and Kubernetes's for what Spark makes of it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping

from orchestrator.errors import Fault
from orchestrator.spec.checks import names
from orchestrator.spec.fields import ROLES, RoleName
from orchestrator.spec.messages import suggest
from orchestrator.spec.parsers import values
from orchestrator.spec.spark_conf import DYNAMIC, K8S
from orchestrator.spec.validation import FaultCollector, InvalidValue

Check = Callable[[str], object]

_MICROSECONDS = {"us": 1, "ms": 10**3, "s": 10**6, "m": 60 * 10**6, "min": 60 * 10**6}
_MICROSECONDS |= {"h": 3600 * 10**6, "d": 86400 * 10**6}
_TIME = re.compile(rf"\s*(-?[0-9]{{1,19}})({'|'.join(_MICROSECONDS)})?\s*", re.IGNORECASE)
_VOLUME_KEY = re.compile(
    rf"{re.escape(K8S)}\.(?:driver|executor)\.volumes\.([^.]+)\.([^.]+)\.?(.*)"
)
_ROLE_KEY = re.compile(rf"{re.escape(K8S)}\.(?:driver|executor)\.((?:service\.)?\w+)\.(.+)")


def microseconds(value: str, bare_unit: str) -> int | None:
    """Read a time as Spark does, or return None if Spark would not."""
    match = _TIME.fullmatch(value)
    return int(match[1]) * _MICROSECONDS[(match[2] or bare_unit).lower()] if match else None


def check_java_options(options: str, role: RoleName) -> None:
    # For the driver, Spark looks for the letters even without their dash.
    if ("Xmx" if role == "driver" else "-Xmx") in options:
        fix = f"Remove it, and set `{role}.memory`."
        raise InvalidValue.of("Spark refuses -Xmx among Java options.", fix)
    if role == "executor" and "-Dspark" in options:
        fix = "Move each such setting to `sparkConf`."
        raise InvalidValue.of("Spark refuses -Dspark among the executors' Java options.", fix)


def check_conf(conf: Mapping[str, str], collector: FaultCollector) -> None:
    """Record the faults of a layer's `sparkConf`, one key at a time."""
    volumes = set()
    for key, value in conf.items():
        with collector.at("sparkConf", key):
            if match := _VOLUME_KEY.fullmatch(key):
                kind, name, option = match.groups()
                if (kind, name) not in volumes:
                    volumes.add((kind, name))
                    _check_volume(kind, name)
                if check := _MOUNT_OPTIONS.get(option) or VOLUME_OPTIONS.get(kind, {}).get(option):
                    check(value)
            elif key in CHECKED_KEYS:
                if not _SUBSTITUTION.search(value) or key.endswith("JavaOptions"):
                    CHECKED_KEYS[key](value)
            elif (match := _ROLE_KEY.fullmatch(key)) and match[1] in _NAMED_CHECKS:
                _NAMED_CHECKS[match[1]](match[2], value)


def _check_volume(kind: str, name: str) -> None:
    if kind not in VOLUME_OPTIONS:
        fix = f"{suggest(kind, VOLUME_OPTIONS)} A volume of another type goes in the pod template."
        raise InvalidValue(Fault((), f"Spark's conf has no volumes of the type `{kind}`.", fix))
    values.dns_label(name)


def _check_mounted_secret(name: str, path: str) -> None:
    _secret_of_volume(name)
    names.not_empty(path)


def _check_secret_key(_variable: str, reference: str) -> None:
    secret, key = _secret_and_key(reference).split(":")
    names.object_name(secret)
    names.data_key(key)


def _number(least: float, most: float) -> Check:
    def check(value: str) -> None:
        try:
            is_valid = least <= float(value.strip().rstrip("dDfF")) <= most
        except ValueError:
            is_valid = False
        if not is_valid:
            raise values.not_a(value, f"a number from {least:g} to {most:g}", "Write one, as 0.5.")

    return check


def _integer(least: int, most: int = values.INT32_MAX) -> Check:
    digits = values.matching(r"\s*[+-]?[0-9]+\s*", "a whole number", "Write one, as in 2.")
    return lambda value: values.whole_number(least, most)(digits(value))


def _time(*, is_positive: bool = False) -> Check:
    def check(value: str) -> None:
        if (time := microseconds(value, "ms")) is None:
            fix = "Write a whole number and one unit, as 500ms, 30s, 10min, 2h or 7d."
            raise values.not_a(value, "a time that Spark reads", fix)
        if is_positive and time <= 0:
            raise InvalidValue.of("Spark needs a time above zero.", "Raise it, or leave it out.")

    return check


_SUBSTITUTION = re.compile(r"\$\{(?:\w+:|spark\.)")  # Spark fills in `${env:NAME}` and the like.
_secret_of_volume = values.matching(
    "[a-z0-9][-a-z0-9]{0,55}",
    "a Secret that Spark can mount, since it names the volume after it",
    "Use up to 56 lower-case letters, digits and dashes, or mount it in the pod template.",
)
_secret_and_key = values.matching("[^:]+:[^:]+", "a Secret and a key", "Write `SECRET:KEY`.")
_flag = values.matching(r"(?i:\s*(?:true|false)\s*)", "true or false", "Write `true` or `false`.")
_bytes = values.matching(
    r"(?i:\s*-?[0-9]+(?:[kmgtp]i?)?b?\s*)",
    "a size that Spark reads",
    "Write a whole number and one unit, as 512k, 64m or 2g.",
)
# The last 63 characters of an executor's name become its hostname, which may hold no dot.
_pod_name_prefix = values.matching(
    rf"(?=.{{1,237}}\Z)(?!.*\..{{0,55}}\Z){names.SUBDOMAIN}",
    "a prefix that executors' names can have",
    "Use up to 237 lower-case letters and digits, with inner dashes.",
)
SIZE_KEYS = (
    *("spark.driver.maxResultSize", "spark.kryoserializer.buffer.max"),
    *("spark.shuffle.file.buffer", "spark.reducer.maxSizeInFlight"),
    *("spark.sql.autoBroadcastJoinThreshold", "spark.sql.files.maxPartitionBytes"),
    "spark.sql.adaptive.advisoryPartitionSizeInBytes",
)

_KEYS_BY_CHECK: tuple[tuple[Check, tuple[str, ...]], ...] = (
    (
        _flag,
        (
            *("spark.authenticate", "spark.eventLog.enabled", "spark.eventLog.compress"),
            *("spark.shuffle.compress", "spark.shuffle.service.enabled", "spark.speculation"),
            *("spark.sql.adaptive.enabled", "spark.sql.ansi.enabled", "spark.ui.enabled"),
            *("spark.sql.caseSensitive", "spark.sql.execution.arrow.pyspark.enabled"),
            *("spark.decommission.enabled", f"{K8S}.executor.deleteOnTermination"),
            *(f"{K8S}.local.dirs.tmpfs", f"{K8S}.executor.disableConfigMap"),
        ),
    ),
    (
        _integer(1),
        (
            *("spark.sql.shuffle.partitions", f"{K8S}.allocation.batch.size"),
            f"{K8S}.allocation.maxPendingPods",
        ),
    ),
    (_integer(-values.INT32_MAX), ("spark.default.parallelism", "spark.task.maxFailures")),
    (
        _integer(0, 65535),
        (
            *("spark.driver.port", "spark.ui.port", "spark.blockManager.port"),
            "spark.driver.blockManager.port",
        ),
    ),
    (_number(0, 1), ("spark.memory.fraction", "spark.memory.storageFraction")),
    (
        _time(),
        (
            *("spark.network.timeout", "spark.executor.heartbeatInterval", "spark.locality.wait"),
            *("spark.sql.broadcastTimeout", f"{DYNAMIC}.executorIdleTimeout"),
            *(f"{DYNAMIC}.cachedExecutorIdleTimeout", f"{DYNAMIC}.schedulerBacklogTimeout"),
        ),
    ),
    (
        _time(is_positive=True),
        (
            *(f"{K8S}.allocation.batch.delay", f"{K8S}.allocation.executor.timeout"),
            *(f"{K8S}.executor.apiPollingInterval", f"{K8S}.executor.eventProcessingInterval"),
            f"{K8S}.executor.missingPodDetectDelta",
        ),
    ),
    (_bytes, SIZE_KEYS),
    (
        names.object_name,
        (
            *(f"{K8S}.hadoop.configMapName", f"{K8S}.kerberos.krb5.configMapName"),
            f"{K8S}.kerberos.tokenSecret.name",
        ),
    ),
    (_pod_name_prefix, (f"{K8S}.executor.podNamePrefix",)),
    (
        names.exactly("SingleStack", "PreferDualStack", "RequireDualStack"),
        (f"{K8S}.driver.service.ipFamilyPolicy",),
    ),
    (
        names.exactly("IPv4", "IPv6", "IPv4,IPv6", "IPv6,IPv4"),
        (f"{K8S}.driver.service.ipFamilies",),
    ),
)
CHECKED_KEYS: Mapping[str, Check] = {
    **{key: check for check, keys in _KEYS_BY_CHECK for key in keys},
    "spark.driver.defaultJavaOptions": functools.partial(check_java_options, role="driver"),
    **{
        f"spark.{role}.extraJavaOptions": functools.partial(check_java_options, role=role)
        for role in ROLES
    },
}
# By the middle of a key such as `spark.kubernetes.driver.secrets.NAME`, a check of name and value.
_NAMED_CHECKS: Mapping[str, Callable[[str, str], object]] = {
    "secrets": _check_mounted_secret,
    "secretKeyRef": _check_secret_key,
    "service.label": lambda key, value: (values.label_key(key), values.label_value(value)),
    "service.annotation": lambda key, _: values.label_key(key),
}
_MOUNT_OPTIONS: Mapping[str, Check] = {
    "mount.path": names.not_empty,
    "mount.readOnly": _flag,
    "mount.subPath": values.or_empty(names.relative_path),
}
# By type of volume, the checks of its options.
VOLUME_OPTIONS: Mapping[str, Mapping[str, Check]] = {
    "emptyDir": {"options.medium": names.medium, "options.sizeLimit": values.quantity},
    "hostPath": {"options.path": names.host_path, "options.type": names.host_path_type},
    "nfs": {"options.path": names.absolute_path, "options.server": names.not_empty},
    "persistentVolumeClaim": {
        "options.claimName": names.claim_name,
        "options.storageClass": values.or_empty(names.object_name),
    },
}
