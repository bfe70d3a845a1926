"""The conf of an attempt under `sizing: auto`."""

from __future__ import annotations

from orchestrator.plan.conf import SourcedConf
from orchestrator.plan.layers import BERTH, SIZING
from orchestrator.plan.model import Attempt

_DRIVER_OPTIONS = "spark.driver.defaultJavaOptions"
# Without it, a driver whose heap fills as it collects results may hang, or fail with another error.
_EXIT_WHEN_FULL = "-XX:+ExitOnOutOfMemoryError"


def with_auto_sizing(conf: SourcedConf, attempt: Attempt) -> SourcedConf:
    """Add the attempt's sizes, and a JVM option that the job's own come after and so win over."""
    options, source = conf.get(_DRIVER_OPTIONS, ("", BERTH))
    sizes = {key: (value, SIZING) for key, value in attempt.sizes.items()}
    return conf | sizes | {_DRIVER_OPTIONS: (f"{_EXIT_WHEN_FULL} {options}".rstrip(), source)}
