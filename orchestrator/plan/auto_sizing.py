"""What `sizing: auto` adds to a plan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from orchestrator.errors import Fault
from orchestrator.plan.conf import SourcedConf
from orchestrator.plan.layers import BERTH, SIZING
from orchestrator.plan.model import Attempt, RolePlan
from orchestrator.spec.fields import RoleName

_DRIVER_OPTIONS = "spark.driver.defaultJavaOptions"
# Without it, a driver whose heap fills as it collects results may hang, or fail with another error.
_EXIT_WHEN_FULL = "-XX:+ExitOnOutOfMemoryError"


def with_auto_sizing(conf: SourcedConf, attempt: Attempt) -> SourcedConf:
    """Add the attempt's sizes, and a JVM option that the job's own come after and so win over."""
    options, source = conf.get(_DRIVER_OPTIONS, ("", BERTH))
    sizes = {key: (value, SIZING) for key, value in attempt.sizes.items()}
    return conf | sizes | {_DRIVER_OPTIONS: (f"{_EXIT_WHEN_FULL} {options}".rstrip(), source)}


def cap_warnings(cap_mib: int, roles: Mapping[RoleName, RolePlan]) -> Iterator[Fault]:
    for name, role in roles.items():
        if (mib := role.size.memory_mib) > cap_mib:
            problem = f"It is {cap_mib}Mi, and the {name} has {mib}Mi, so it can't be given more."
            yield Fault(("sizingCap",), problem, "Raise it, or remove it.")
