"""The conf under which stock Spark reports what its processes use."""

from __future__ import annotations

from orchestrator.plan.model import Plan
from orchestrator.plan.sizing import release


def measuring_conf(plan: Plan) -> dict[str, str]:
    """Return defaults, which the job's own conf wins over."""
    if plan.sizing == "off":
        return {}
    # Spark 3.5 starts a `pgrep` for each process at each poll.
    interval = "1s" if release(plan.spark_version) >= (4, 0) else "2s"
    return {
        "spark.executor.processTreeMetrics.enabled": "true",
        "spark.executor.metrics.pollingInterval": interval,
        "spark.driver.metrics.pollingInterval": "2s",  # Older ones sample at each heartbeat.
        "spark.metrics.conf.driver.source.jvm.class": "org.apache.spark.metrics.source.JvmSource",
    }
