"""The default config of Spark's metrics and of the JMX exporter.

It gives metrics the names and labels that they have under the operator, which dashboards rely on.
"""

from __future__ import annotations

import functools
import re

import yaml

from orchestrator.spec.fields import Json

METRICS_PROPERTIES = "".join(
    f"{key}.class=org.apache.spark.metrics.{value}\n"
    for key, value in {
        "*.sink.jmx": "sink.JmxSink",
        "driver.source.jvm": "source.JvmSource",
        "executor.source.jvm": "source.JvmSource",
    }.items()
)

_WORD, _REST, _ID = r"(\S+)", "(.*)", "([0-9]+)"
_OF_BOTH_ROLES = ("HiveExternalCatalog", "CodeGenerator")


@functools.cache
def exporter_config() -> str:
    """Return the exporter's YAML. Of its rules, the first that matches a bean names the metric."""
    rules = [
        _gauge("driver_$3_$4", "driver", "(BlockManager|DAGScheduler|jvm)", _WORD),
        _gauge("streaming_driver_$4", "driver", _WORD, "StreamingMetrics", "streaming", _WORD),
        _gauge(
            "structured_streaming_driver_$4",
            *("driver", "spark", "streaming", _WORD, _REST),
            third="query_name",
        ),
        _gauge("executor_$4", _WORD, "executor", _WORD, third="executor_id"),
        *(
            _counter(f"driver_{source}_$3", "driver", source, _REST)
            for source in ("DAGScheduler", *_OF_BOTH_ROLES, "LiveListenerBus")
        ),
        _gauge("driver_LiveListenerBus_$3", "driver", "LiveListenerBus", _REST),
        _counter("executor_$4", _REST, "executor", _REST, third="executor_id"),
        _gauge("executor_$4_$5", _ID, "(jvm|NettyBlockTransfer)", _REST, third="executor_id"),
        *(
            _counter(f"executor_{source}_$4", _ID, source, _REST, third="executor_id")
            for source in _OF_BOTH_ROLES
        ),
    ]
    return yaml.safe_dump({"lowercaseOutputName": True, "attrNameSnakeCase": True, "rules": rules})


def _gauge(name: str, *parts: str, third: str | None = None) -> Json:
    return _rule(name, "GAUGE", "Value", parts, third)


def _counter(name: str, *parts: str, third: str | None = None) -> Json:
    return _rule(f"{name}_count", "COUNTER", "Count", parts, third)


def _rule(name: str, kind: str, attribute: str, parts: tuple[str, ...], third: str | None) -> Json:
    """Match a bean named NAMESPACE.APP and then `parts`. `third` is the third group's label."""
    bean = re.escape(".").join((_WORD, _WORD, *parts))
    labels = {"app_namespace": "$1", "app_id": "$2", **({third: "$3"} if third else {})}
    pattern = f"metrics<name={bean}><>{attribute}"
    return {"pattern": pattern, "name": f"spark_{name}", "type": kind, "labels": labels}
