"""Converts the `spark.yarn.*` keys of a job that was written for YARN."""

from __future__ import annotations

from orchestrator.errors import FieldPath
from orchestrator.spec.parsers import values
from orchestrator.spec.spark_conf import K8S
from orchestrator.spec.validation import FaultCollector

YARN = "spark.yarn."
_ENV = f"{YARN}appMasterEnv."
_ALIASES = {
    f"{YARN}driver.memoryOverhead": "spark.driver.memoryOverhead",
    f"{YARN}executor.memoryOverhead": "spark.executor.memoryOverhead",
    f"{YARN}keytab": "spark.kerberos.keytab",
    f"{YARN}principal": "spark.kerberos.principal",
}


def equivalent_key(key: str) -> str | None:
    """Return the key that does on Kubernetes what a `spark.yarn.*` key does, if there is one."""
    if key.startswith(_ENV):
        return f"{K8S}.driverEnv.{key.removeprefix(_ENV)}"
    return _ALIASES.get(key)


def pop_retries(conf: dict[str, str], collector: FaultCollector, at: FieldPath) -> int | None:
    """Take YARN's count of attempts out of the conf at the path `at`, and return it as retries."""
    if (key := f"{YARN}maxAppAttempts") in conf:
        with collector.at(*at, key):
            return values.whole_number(1)(conf.pop(key)) - 1
    return None


def queue_names(name: str) -> list[str]:
    """Return the names that a queue may have in the config, the most exact first.

    YARN's queues form a tree, and `root.teams.etl` may also be called `etl`.
    """
    return list(dict.fromkeys((name, name.removeprefix("root."), name.rpartition(".")[2])))
