"""The fields that a manifest's driver and executors have in common."""

K8S = "spark.kubernetes"
APP_NAME = "sparkoperator.k8s.io/app-name"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def container(name, **fields):
    return {"name": name, "image": f"example.com/{name}:1", **fields}


def in_zone(zone):
    rule = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}}


def template(role, spark=None, metadata=None, containers=(), **spec):
    """Return a role's `template` field. `spark` holds the fields of Spark's container."""
    containers = [{"name": f"spark-kubernetes-{role}", **(spark or {})}, *containers]
    return {"template": {"metadata": metadata or {}, "spec": {"containers": containers, **spec}}}


def role_alternatives(role):
    """Return lists of alternatives, each of which is a part of `spec`."""
    in_role = [[{role: fields} for fields in each] for each in _in_role(role)]
    return [*in_role, _volumes(role), _local_dirs(role), _gpus(role), _in_conf(role)]


def _in_role(role):
    pod_name = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    apart = {"labelSelector": {"matchLabels": {"spark-role": role}}, "topologyKey": "rack"}
    ids = "{{APP_ID}}" if role == "driver" else "{{APP_ID}}-{{EXECUTOR_ID}}"
    spread = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"}
    # The executors' limit has a manifest of its own, since `direct` refuses it.
    limited = [{"memory": "2g", "memoryLimit": "6g"}, {"memoryLimit": "5Gi"}] * (role == "driver")
    return [
        [{"cores": 2}, {"coreRequest": "500m"}, {"cores": 2, "coreLimit": "2500m"}],
        [{"memory": "512m"}, {"memory": "2g", "memoryOverhead": "768m"}, *limited],
        [{"image": f"example.com/{role}:2"}],
        [{"serviceAccount": f"{role}-account"}],
        [{"javaOptions": f'-XX:+UseG1GC -Drole={role} -Dtitle="two words"'}],
        [
            {"labels": {"tier": role}, "annotations": {"example.com/note": "a: b, c"}},
            {"labels": {"run": ids}},
            {"annotations": {"example.com/logs": f"logs/{ids}"}},
        ],
        [
            {"env": [*env(ZONE="a", AREA="$(ZONE)-1", PRICE="$$5"), pod_name]},
            {"envVars": {"MODE": "fast", "LEVEL": "3"}},
            {"envSecretKeyRefs": {"PASSWORD": {"name": "database", "key": "password"}}},
            {"envFrom": [{"configMapRef": {"name": "tuning"}}, {"secretRef": {"name": "keys"}}]},
        ],
        [
            {"configMaps": [{"name": "lookup", "path": "/etc/lookup"}]},
            {"secrets": [{"name": "plain", "path": "/etc/plain", "secretType": "Generic"}]},
            {
                "secrets": [
                    {"name": "gcp", "path": "/etc/gcp", "secretType": "GCPServiceAccount"},
                    {"name": "hdfs", "path": "/etc/hdfs/", "secretType": "HadoopDelegationToken"},
                ]
            },
        ],
        [
            {"affinity": in_zone("a")},
            {"affinity": {"podAntiAffinity": {REQUIRED: [apart]}}},
            {"tolerations": [{"key": "batch", "operator": "Exists", "effect": "NoSchedule"}]},
        ],
        [{"schedulerName": "bin-packer"}, {"priorityClassName": "routine"}],
        [
            {"hostNetwork": True},
            {"hostNetwork": False, "shareProcessNamespace": True},
            {"dnsConfig": {"searches": ["example.com"], "options": [{"name": "edns0"}]}},
            {"hostAliases": [{"ip": "192.0.2.7", "hostnames": ["metastore"]}]},
        ],
        [
            {"podSecurityContext": {"runAsUser": 185, "fsGroup": 185}},
            {"securityContext": {"runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}}},
            {"securityContext": {"allowPrivilegeEscalation": True}},
        ],
        [
            {"terminationGracePeriodSeconds": 90},
            {"lifecycle": {"preStop": {"exec": {"command": ["/opt/app/drain"]}}}},
            {"ports": [{"name": "debug", "containerPort": 5005, "protocol": "TCP"}]},
        ],
        [
            {"sidecars": [container("proxy", resources={"limits": {"cpu": "100m"}})]},
            {"initContainers": [container("warm"), container("check", args=["$(HOME)"])]},
        ],
        [
            template(role, {"env": env(FROM="template")}, {"labels": {"from": "template"}}),
            template(
                role,
                {"workingDir": "/tmp", "resources": {"requests": {"ephemeral-storage": "1Gi"}}},
                containers=[container("agent")],
                topologySpreadConstraints=[spread],
                automountServiceAccountToken=True,
            ),
        ],
    ]


def _mounted(role, name, source, *mounts):
    volume_mounts = [{"name": name, "mountPath": f"/mnt/{name}"} | each for each in mounts or [{}]]
    return {"volumes": [{"name": name, **source}], role: {"volumeMounts": volume_mounts}}


def _claim(name, **fields):
    return {"persistentVolumeClaim": {"claimName": name, **fields}}


def _volumes(role):
    name = f"{role}-data"
    shared = _mounted(role, name, {"emptyDir": {}})
    mounts = [{"name": name, "mountPath": "/out"}]
    shared[role]["initContainers"] = [container("download", volumeMounts=mounts)]
    twice = {"readOnly": True}, {"mountPath": "/mnt/out", "subPath": "out"}
    return [shared, _mounted(role, name, _claim("data"), *twice)]


def _local_dirs(role):
    """The operator gives these to Spark as conf, so only some of their fields arrive."""
    name = f"spark-local-dir-{role}"
    options = f"{K8S}.{role}.volumes.persistentVolumeClaim.{name}.options"
    size = {"sparkConf": {f"{options}.storageClass": "fast", f"{options}.sizeLimit": "20Gi"}}
    nfs = {"server": "nfs.example.com", "path": "/scratch"}
    claimed = "scratch-SPARK_EXECUTOR_ID" if role == "executor" else "scratch"
    return [
        _mounted(role, name, {"emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}),
        _mounted(role, name, {"hostPath": {"path": "/ssd", "type": "Directory"}}, {"subPath": "a"}),
        _mounted(role, name, {"nfs": nfs | {"readOnly": True}}, {"readOnly": True}),
        _mounted(role, name, _claim(claimed), {"subPath": "spill"}),
        _mounted(role, name, _claim("OnDemand")) | size,
        _mounted(role, name, _claim(claimed, readOnly=True), {"readOnly": True}),
    ]


def _gpus(role):
    conf = {"amount": "2", "vendor": "nvidia.com", "discoveryScript": "/opt/app/gpus.sh"}
    in_conf = {"sparkConf": {f"spark.{role}.resource.gpu.{key}": it for key, it in conf.items()}}
    in_field = {role: {"gpu": {"name": "nvidia.com/gpu", "quantity": 2}}}
    return [in_field, in_conf, in_field | in_conf]


def _in_conf(role):
    stem = f"{K8S}.{role}"
    variables = f"{K8S}.driverEnv" if role == "driver" else "spark.executorEnv"
    confs = [
        {f"{stem}.label.by": "conf", f"{stem}.annotation.by": "conf", f"{variables}.BY": "conf"},
        {f"{stem}.secrets.token": "/etc/token", f"{stem}.secretKeyRef.TOKEN": "token:value"},
        {f"{stem}.volumes.emptyDir.cache.mount.path": "/cache", f"{stem}.node.selector.os": "a"},
    ]
    return [{"sparkConf": conf} for conf in confs]
