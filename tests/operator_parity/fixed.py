"""Manifests whose parts are not dealt, since what matters is how they go together.

Most say one thing in two places. Each is a pair of `metadata` and a part of `spec`.
"""

from tests.operator_parity.role_fields import (
    APP_NAME,
    K8S,
    REQUIRED,
    container,
    env,
    in_zone,
    template,
)


def _in_both(fields):
    return {role: fields(role) for role in ("driver", "executor")}


def _template_and_fields(role):
    """The webhook replaces some parts of a template, and adds to others."""
    spark = {
        "securityContext": {"runAsUser": 1000, "readOnlyRootFilesystem": True},
        "lifecycle": {"postStart": {"exec": {"command": ["/opt/app/start"]}}},
        "envFrom": [{"configMapRef": {"name": "first"}}],
        "ports": [{"name": "first", "containerPort": 9001}],
        "volumeMounts": [{"name": "own", "mountPath": "/own"}],
    }
    near = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": "rack"}
    return {
        **template(
            role,
            spark,
            containers=[container("agent")],
            initContainers=[container("first")],
            affinity=in_zone("a") | {"podAffinity": {REQUIRED: [near]}},
            tolerations=[{"key": "first", "operator": "Exists"}],
            nodeSelector={"disk": "ssd"},
            securityContext={"fsGroup": 1000, "supplementalGroups": [7]},
            dnsConfig={"searches": ["first.example.com"]},
            hostAliases=[{"ip": "192.0.2.1", "hostnames": ["first"]}],
            volumes=[{"name": "own", "emptyDir": {}}, {"name": "unused", "emptyDir": {}}],
            imagePullSecrets=[{"name": "first"}],
            shareProcessNamespace=True,
        ),
        "securityContext": {"runAsUser": 185},
        "lifecycle": {"preStop": {"exec": {"command": ["/opt/app/drain"]}}},
        "envFrom": [{"configMapRef": {"name": "second"}}],
        "ports": [{"name": "second", "containerPort": 9002, "protocol": "TCP"}],
        "sidecars": [container("agent", args=["ignored"]), container("proxy")],
        "initContainers": [container("second"), container("first", args=["ignored"])],
        "affinity": in_zone("b"),
        "tolerations": [{"key": "second", "operator": "Exists"}],
        "nodeSelector": {"pool": "batch"},
        "podSecurityContext": {"runAsGroup": 185},
        "dnsConfig": {"options": [{"name": "ndots", "value": "2"}]},
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["second"]}],
        "shareProcessNamespace": False,
    }


def _template_against_fields(role):
    limits = {"cpu": "3", "memory": "9Gi"}
    spark = {"image": "example.com/old:1", "resources": {"limits": limits}}
    return {
        **template(
            role,
            spark,
            {"labels": {"tier": "template", "team": "template"}, "annotations": {"by": "template"}},
            nodeSelector={"pool": "template"},
            schedulerName="template",
            priorityClassName="routine",
            serviceAccountName="template",
            terminationGracePeriodSeconds=10,
        ),
        "labels": {"tier": "field"},
        "annotations": {"by": "field"},
        "nodeSelector": {"pool": "field"},
        "schedulerName": "field",
        "priorityClassName": "urgent",
        "serviceAccount": "field",
        "terminationGracePeriodSeconds": 20,
        "coreLimit": "2",
        "gpu": {"name": "nvidia.com/gpu", "quantity": 2},
    }


def _env_order(role):
    """A template's variables come first, then Spark's, and then those that the webhook adds."""
    return {
        **template(role, {"env": env(FIRST="template", TWICE="template", EARLY="$(LAST)")}),
        "envVars": {"MIDDLE": "$(FIRST)", "THRICE": "envVars"},
        "envSecretKeyRefs": {"KEY": {"name": "keys", "key": "key"}},
        "env": [
            *env(LAST="$(MIDDLE)/$(KEY)", TWICE="$(TWICE)+env", THRICE="env", PATHS="/a"),
            *env(FROM_CONF="$(IN_CONF)"),
            *env(PATHS="$(PATHS):/b", RUN="$(SPARK_APPLICATION_ID)", SPARK_LOCAL_DIRS="/spill"),
        ],
    }


def _selecting_own_pods(name):
    rule = {"key": APP_NAME, "operator": "In", "values": [name]}
    apart = {"labelSelector": {"matchLabels": {APP_NAME: name}}, "topologyKey": "host"}
    spread = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchExpressions": [rule]}
    return {
        **template("executor", topologySpreadConstraints=[spread]),
        "affinity": {"podAntiAffinity": {REQUIRED: [apart]}},
    }


_PLACED = {
    "affinity": in_zone("a"),
    "tolerations": [{"key": "batch", "operator": "Exists"}],
    "nodeSelector": {"pool": "batch"},
    "labels": {"tier": "gang", "queue": "replaced"},
}
_SIZES_IN_CONF = {
    "spark.driver.cores": "3",
    "spark.driver.memory": "3g",
    "spark.executor.cores": "4",
    "spark.executor.memory": "4g",
    "spark.executor.instances": "5",
}

FIXED = {
    "template-and-fields": ({}, _in_both(_template_and_fields) | {"imagePullSecrets": ["second"]}),
    "template-against-fields": ({"labels": {"team": "data"}}, _in_both(_template_against_fields)),
    "env-order": (
        {},
        {
            **_in_both(_env_order),
            "arguments": ["$(LAST)", "$(TWICE)"],
            "sparkConf": {f"{K8S}.driverEnv.IN_CONF": "conf", "spark.executorEnv.IN_CONF": "conf"},
        },
    ),
    "own-selectors": (
        {},
        {
            "driver": template("driver", hostNetwork=True, serviceAccountName="etl"),
            "executor": _selecting_own_pods("own-selectors"),
        },
    ),
    "placed-gang": (
        {},
        {
            "batchScheduler": "yunikorn",
            "batchSchedulerOptions": {"queue": "root.etl"},
            **_in_both(lambda _: _PLACED),
        },
    ),
    "sizes-in-conf": ({}, {"sparkConf": _SIZES_IN_CONF | {"spark.app.name": "Nightly ETL"}}),
    "conf-and-fields": (
        {"labels": {"team": "data"}},
        {
            "sparkConf": {
                **_SIZES_IN_CONF,
                "spark.hadoop.fs.trash.interval": "1",
                "spark.executorEnv.BY": "both",
                f"{K8S}.driver.label.tier": "both",
                f"{K8S}.node.selector.pool": "both",
                f"{K8S}.memoryOverheadFactor": "0.2",
                f"{K8S}.container.image.pullPolicy": "Always",
            },
            "hadoopConf": {"fs.trash.interval": "1"},
            "nodeSelector": {"pool": "both"},
            "memoryOverheadFactor": "0.2",
            "imagePullPolicy": "Always",
            "driver": {"cores": 3, "memory": "3072m", "labels": {"tier": "both"}},
            "executor": {"cores": 4, "memory": "4g", "instances": 5, "env": env(BY="both")},
        },
    ),
    "dropped-by-the-operator": (
        {},
        {
            "sparkConf": {
                "spark.jars": "local:///opt/app/conf.jar",
                "spark.driver.extraJavaOptions": "-Dby=conf",
                f"{K8S}.container.image.pullSecrets": "conf",
            },
            "deps": {"jars": ["local:///opt/app/field.jar"]},
            "imagePullSecrets": ["field"],
            "monitoring": {
                "exposeDriverMetrics": True,
                "exposeExecutorMetrics": False,
                "prometheus": {"jmxExporterJar": "/prometheus/jmx.jar"},
            },
            "volumes": [{"name": "spark-local-dir-1", "hostPath": {"path": "/ssd"}}],
            "driver": {"template": {"spec": {"containers": [{"name": "main"}]}}},
            "executor": {
                "volumeMounts": [
                    {"name": "spark-local-dir-1", "mountPath": "/ssd", "subPathExpr": "$(POD)"}
                ]
            },
            "sparkUIOptions": {"ingressAnnotations": {"example.com/auth": "sso"}},
            "driverIngressOptions": [
                {"servicePort": 8888, "servicePortName": "web", "ingressURLFormat": "example.com"}
            ],
        },
    ),
    "conf-against-fields": ({}, {"sparkConf": _SIZES_IN_CONF, "executor": {"cores": 2}}),
    "executor-memory-limit": ({}, {"executor": {"memory": "2g", "memoryLimit": "6g"}}),
    "driver-only-gang": (
        {},
        {"batchScheduler": "yunikorn", "dynamicAllocation": {"enabled": True, "minExecutors": 0}},
    ),
    # R is not dealt, since spark-submit fails on an R script that has jars.
    "locked-down": (
        {},
        {
            "type": "R",
            "mainApplicationFile": "local:///opt/app/etl.R",
            "driver": {"securityContext": {"readOnlyRootFilesystem": True}},
            "executor": {"podSecurityContext": {"runAsUser": 1000}},
        },
    ),
}
