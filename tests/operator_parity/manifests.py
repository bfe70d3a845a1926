"""Seeded SparkApplications that together set every field of the operator's CRD.

Each list below holds alternatives, which the seed deals out among the manifests. Nothing here may
import Berth: the recording is of these manifests, and must outlast any change to the source.
"""

import copy
import functools
import random

from tests.operator_parity.fixed import FIXED
from tests.operator_parity.role_fields import role_alternatives

SEED = 1
DEALT = 12
ROLES = ("driver", "executor")
PACKAGE = "com.example:udfs:1.0"
KUBE_SCHEDULER = "scheduler-plugins"
PRIORITY_CLASSES = {"routine": 10, "urgent": 1000}

_BASE = {"sparkVersion": "4.3.0", "image": "example.com/spark:4.3.0", "driver": {}, "executor": {}}
_JAR = {"mainApplicationFile": "local:///opt/app/etl.jar", "mainClass": "com.example.Etl"}
_PYTHON = {"type": "Python", "mainApplicationFile": "local:///opt/app/etl.py"}
_LANGUAGES = [
    {"type": "Scala", **_JAR},
    {"type": "Java", **_JAR, "mainApplicationFile": "https://example.com/etl.jar"},
    _PYTHON,
    {
        **_PYTHON,
        "pythonVersion": "3",
        "deps": {"pyFiles": ["local:///opt/app/lib.zip", "https://example.com/util.py"]},
        "sparkConf": {"spark.pyspark.python": "python3", "spark.executor.pyspark.memory": "256m"},
    },
]
_EXPORTER = {"jmxExporterJar": "/prometheus/jmx.jar"}
_TLS = [{"hosts": ["ui.example.com"], "secretName": "ui-tls"}]


def _monitoring(on_driver, on_executors, **fields):
    exposed = {"exposeDriverMetrics": on_driver, "exposeExecutorMetrics": on_executors}
    return {"monitoring": exposed | fields}


def _scheduler(name, **options):
    return {"batchScheduler": name} | ({"batchSchedulerOptions": options} if options else {})


_ALTERNATIVES = [
    [{"mode": "cluster"}, {"suspend": False}, {"timeToLiveSeconds": 3600}, {"proxyUser": "etl"}],
    [{"imagePullPolicy": "Always"}, {"imagePullSecrets": ["registry", "mirror"]}],
    [{"memoryOverheadFactor": "0.25"}, {"failureRetries": 2, "retryInterval": 10}],
    [
        {"arguments": ["--date", "2026-01-31", "two words", "", "naïve"]},
        {
            "arguments": ["$(DAY)", "$$(DAY)", "$(UNSET)", "costs $$5", "$5", "${DAY}", "$$$(DAY)"],
            "driver": {"env": [{"name": "DAY", "value": "monday"}]},
        },
    ],
    [
        {"deps": {"jars": ["local:///opt/app/a.jar", "https://example.com/b.jar"]}},
        {"deps": {"files": ["local:///opt/app/a.conf", "https://example.com/b.json"]}},
        {"deps": {"archives": ["https://example.com/env.tar.gz#env"]}},
        {
            "deps": {
                "packages": [PACKAGE],
                "excludePackages": ["com.example:logging"],
                "repositories": ["file:///opt/app/maven"],
            }
        },
    ],
    [
        {"hadoopConf": {"fs.s3a.path.style.access": "true"}, "hadoopConfigMap": "hadoop-site"},
        {"sparkConfigMap": "spark-files"},
        {"sparkConfigMap": "spark-files", "hadoopConfigMap": "hadoop-site"},
    ],
    [
        {"sparkConf": {"spark.sql.shuffle.partitions": "64", "spark.etl.text": "a=b: c\\d #é"}},
        {"sparkConf": {"spark.ui.port": "4045", "spark.driver.port": "7100"}},
        {"sparkConf": {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1g"}},
    ],
    [
        {"restartPolicy": {"type": "Never"}},
        {
            "restartPolicy": {
                "type": "OnFailure",
                "onFailureRetries": 2,
                "onFailureRetryInterval": 10,
                "onSubmissionFailureRetries": 2,
                "onSubmissionFailureRetryInterval": 10,
            }
        },
        {"restartPolicy": {"type": "Always"}},
    ],
    [  # The webhook refuses a selector for both roles beside a role's own.
        {"nodeSelector": {"pool": "batch"}},
        {"driver": {"nodeSelector": {"pool": "steady"}}},
        {role: {"nodeSelector": {"pool": role, "disk": "ssd"}} for role in ROLES},
    ],
    [
        {"executor": {"instances": 3}},
        {"executor": {"instances": 2, "deleteOnTermination": False}},
        {"dynamicAllocation": {"enabled": False, "maxExecutors": 9}},
        {"dynamicAllocation": {"enabled": True, "maxExecutors": 4}},
        {
            "dynamicAllocation": {
                "enabled": True,
                "initialExecutors": 3,
                "minExecutors": 2,
                "maxExecutors": 8,
                "shuffleTrackingEnabled": True,
                "shuffleTrackingTimeout": 60000,
            }
        },
    ],
    [
        {"driver": {"kubernetesMaster": "https://kubernetes.default.svc.cluster.local"}},
        {"driver": {"podName": "chosen-driver"}},
        {"driver": {"serviceLabels": {"tier": "rpc"}, "serviceAnnotations": {"mesh": "off"}}},
    ],
    [
        _monitoring(True, True, prometheus=_EXPORTER),
        _monitoring(
            True,
            False,
            metricsProperties="*.sink.jmx.class=org.apache.spark.metrics.sink.JmxSink\n",
            prometheus={
                **_EXPORTER,
                "port": 8091,
                "portName": "metrics",
                "configuration": "lowercaseOutputName: true\n",
            },
        ),
        _monitoring(False, True, prometheus={**_EXPORTER, "configFile": "/prometheus/rules.yaml"}),
        _monitoring(
            True,
            True,
            metricsPropertiesFile="/prometheus/metrics.properties",
            prometheus={**_EXPORTER, "configFile": "/prometheus/rules.yaml"},
        ),
        _monitoring(True, True, metricsProperties="*.sink.console.period=60\n"),
    ],
    [
        {"sparkUIOptions": {"serviceLabels": {"tier": "ui"}}},
        {
            "sparkUIOptions": {
                "servicePort": 80,
                "servicePortName": "http",
                "serviceType": "NodePort",
                "serviceAnnotations": {"example.com/internal": "true"},
                "ingressAnnotations": {"example.com/auth": "sso"},
                "ingressTLS": _TLS,
            }
        },
        {
            "driverIngressOptions": [
                {
                    "servicePort": 8888,
                    "servicePortName": "notebook",
                    "serviceType": "ClusterIP",
                    "serviceLabels": {"tier": "notebook"},
                    "serviceAnnotations": {"example.com/internal": "true"},
                    "ingressURLFormat": "example.com/{{$appNamespace}}/{{$appName}}",
                    "ingressAnnotations": {"example.com/auth": "sso"},
                    "ingressTLS": _TLS,
                }
            ]
        },
    ],
    [
        _scheduler("volcano"),
        _scheduler(
            "volcano",
            queue="research",
            priorityClassName="urgent",
            resources={"cpu": "6", "memory": "12Gi"},
        ),
        _scheduler("yunikorn"),
        _scheduler("yunikorn", queue="root.research"),
        _scheduler(KUBE_SCHEDULER),
    ],
]
_METADATA = [
    {"labels": {"team": "data", "app.kubernetes.io/part-of": "etl"}},
    {"labels": {"kueue.x-k8s.io/queue-name": "research", "team": "data"}},
    {"annotations": {"example.com/ticket": "DATA-7"}},
]


def generate(seed=SEED):
    """Return the manifests by name. Each has a namespace of its own."""
    rng = random.Random(seed)
    by_role = [each for role in ROLES for each in role_alternatives(role)]
    hands = zip(
        _deal(rng, _METADATA),
        _deal(rng, (_LANGUAGES * DEALT)[:DEALT]),
        *(_deal(rng, alternatives) for alternatives in (*_ALTERNATIVES, *by_role)),
        strict=True,
    )
    parts = {f"dealt-{number:02}": hand for number, hand in enumerate(hands, 1)}
    parts |= {name: (metadata, _PYTHON, spec) for name, (metadata, spec) in FIXED.items()}
    return {
        name: {
            "apiVersion": "sparkoperator.k8s.io/v1beta2",
            "kind": "SparkApplication",
            "metadata": {"name": name, "namespace": f"team-{number}", **copy.deepcopy(metadata)},
            "spec": copy.deepcopy(functools.reduce(_merge, specs, _BASE)),
        }
        for number, (name, (metadata, *specs)) in enumerate(parts.items(), 1)
    }


def _deal(rng, alternatives):
    """Return one alternative or none for each manifest. Each is dealt twice, if there's room."""
    cards = [*alternatives, *alternatives, *[{}] * DEALT][:DEALT]
    return sorted(cards, key=lambda _: rng.random())  # Only `random` is stable between Pythons.


def _merge(base, more):
    if isinstance(base, dict):
        return base | {key: _merge(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) else more
