# Jobs, each as its `conf`, and as the `pod` spec and the `spark` container of both roles' template.
# Conf keys lack their `spark.`. `K.` is `kubernetes.`, and `V.` is `kubernetes.executor.volumes.`.
# `says` is part of Berth's refusal.

accepted:
  - {}
  - conf: {K.executor.podNamePrefix: sales-daily-1}
  - conf: {driver.extraJavaOptions: -Dspark.a=1 -Xms1g, executor.extraJavaOptions: -Xss4m -Dxmx=1}
  - conf: {executor.memory: 300m, testing.reservedMemory: "67108864"}
  - conf: {executor.memory: 96m, testing.reservedMemory: "67108864"}
  - conf: {executor.memory: 64m, testing: "true"}
  - conf: {executor.memory: 450m}
  - conf: {network.timeout: 10MIN, executor.heartbeatInterval: "60000", locality.wait: "0"}
  - conf: {sql.autoBroadcastJoinThreshold: "-1", driver.maxResultSize: 2GB, shuffle.file.buffer: 1Mi}
  - conf: {sql.broadcastTimeout: "-1", memory.fraction: "1", speculation: "TRUE"}
  - conf: {app.parts: "8", sql.shuffle.partitions: "${spark.app.parts}"}
  - conf: {network.crypto.enabled: "true", authenticate: "true"}
  - conf: {driver.port: "7079", driver.blockManager.port: "7078"}
  - conf: {blockManager.port: "7078"}
  - conf: {K.driver.secrets.db-keys: /keys, K.driver.secretKeyRef.A: "db.v2:.key"}
  - conf: {K.driver.service.label.example.com/tier: gold}
  - conf: {V.emptyDir.a.mount.path: /a, V.emptyDir.a.options.sizeLimit: 1Gi, V.emptyDir.a.other: x}
  - conf: &claim
      V.persistentVolumeClaim.a.mount.path: /a
      V.persistentVolumeClaim.a.options.claimName: OnDemand
      V.persistentVolumeClaim.a.options.storageClass: fast
      V.persistentVolumeClaim.a.options.sizeLimit: 80Gi
  - conf:
      V.persistentVolumeClaim.a.mount.path: /a
      V.persistentVolumeClaim.a.options.claimName: disk-SPARK_EXECUTOR_ID
      V.persistentVolumeClaim.a.options.sizeLimit: 80GB
  - conf: &both {V.emptyDir.a.mount.path: /a, K.driver.volumes.emptyDir.a.mount.path: /a}
    pod: {initContainers: [{name: own, image: sh, volumeMounts: [{name: a, mountPath: /a}]}]}
  - conf: *both
    spark: {volumeMounts: [{name: a, mountPath: /again}]}
  - pod: {initContainers: [{name: own, image: sh, volumeMounts: [{name: spark-local-dir-1, mountPath: /a}]}]}
  - pod: &a {volumes: [{name: a}]}
    spark: {volumeMounts: [{name: a, mountPath: /opt/spark/conf/log4j2.properties, subPath: a..b}]}
  - pod: {volumes: [{name: a, secret: {secretName: Never_There, optional: true}}]}
  - pod: {volumes: [{name: a, configMap: {name: a.b, defaultMode: 511, items: [{key: a, path: b/c}]}}]}
  - spark: {ports: [{name: ui, containerPort: 4040}, {containerPort: 8090, hostPort: 8090}]}
  - pod: {containers: [{name: side, image: sh, ports: [{name: spark-ui, containerPort: 4040}]}]}
  - spark: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]}
  - spark: {resources: {requests: {cpu: "9", memory: 9Gi}, limits: {cpu: "2", memory: 1Gi}}}
  - pod: {initContainers: [{name: side, image: sh, restartPolicy: Always, startupProbe: {exec: {command: [a]}}}]}
  - pod: {hostAliases: [{ip: "::1", hostnames: [db.example.com]}], priorityClassName: ""}
  - pod: {dnsPolicy: None, dnsConfig: {nameservers: [10.0.0.1]}}

refused:
  - {says: prefix, conf: {K.executor.podNamePrefix: sales_daily}}
  - {says: prefix, conf: {K.executor.podNamePrefix: sales-}}
  - {says: prefix, conf: {K.executor.podNamePrefix: sales.daily}}
  - {says: -Xmx, conf: {executor.extraJavaOptions: -Xss4m -Xmx6g}}
  - {says: -Xmx, conf: {executor.defaultJavaOptions: -Xmx6g}}
  - {says: -Xmx, conf: {driver.extraJavaOptions: -Xmx6g}}
  - {says: -Xmx, conf: {driver.defaultJavaOptions: -Xmx6g}}
  - {says: -Dspark, conf: {executor.extraJavaOptions: -Dspark.a=1}}
  - {says: 450 MiB, conf: {executor.memory: 449m}}
  - {says: 96 MiB, conf: {executor.memory: 95m, testing.reservedMemory: "67108864"}}
  - {says: heartbeat, conf: {executor.heartbeatInterval: 120s}}
  - {says: heartbeat, conf: {network.timeout: "10"}}
  - {says: a time, conf: {network.timeout: 10 minutes}}
  - {says: above zero, conf: {K.allocation.batch.delay: 0s}}
  - {says: a size, conf: {driver.maxResultSize: 1.5g}}
  - {says: at least 1, conf: {K.allocation.batch.size: "0"}}
  - {says: from 0 to 1, conf: {memory.fraction: "80"}}
  - {says: authenticates, conf: {network.crypto.enabled: "true"}}
  - {says: keytab, conf: {kerberos.principal: etl}}
  - {says: itemKey, conf: {K.kerberos.tokenSecret.name: token}}
  - {says: together, conf: {K.kerberos.krb5.path: /a, K.kerberos.krb5.configMapName: a}}
  - {says: both 7079, conf: {driver.port: "7079"}}
  - {says: "65,535", conf: {ui.port: "70000"}}
  - {says: "SECRET:KEY", conf: {K.driver.secretKeyRef.A: db}}
  - {says: object can have, conf: {K.executor.secretKeyRef.A: "DB:key"}}
  - {says: a key that, conf: {K.executor.secretKeyRef.A: "db:a/b"}}
  - {says: names the volume, conf: {K.driver.secrets.db.v2: /keys}}
  - {says: label value, conf: {K.driver.service.label.tier: two words}}
  - {says: mount.path, conf: {V.emptyDir.a.options.medium: Memory}}
  - {says: options.path, conf: {V.hostPath.a.mount.path: /a}}
  - {says: options.claimName, conf: {V.persistentVolumeClaim.a.mount.path: /a}}
  - {says: options.server, conf: {V.nfs.a.mount.path: /a, V.nfs.a.options.path: /a}}
  - {says: absolute, conf: {V.nfs.a.mount.path: /a, V.nfs.a.options.path: a, V.nfs.a.options.server: b}}
  - {says: the type `configMap`, conf: {V.configMap.a.mount.path: /a}}
  - {says: "`emptyDir`?", conf: {V.emptydir.a.mount.path: /a}}
  - {says: valid name, conf: {V.emptyDir.my_disk.mount.path: /a}}
  - {says: true or false, conf: {V.emptyDir.a.mount.path: /a, V.emptyDir.a.mount.readOnly: "no"}}
  - {says: quantity, conf: {V.emptyDir.a.mount.path: /a, V.emptyDir.a.options.sizeLimit: 2GB}}
  - {says: together, conf: {V.emptyDir.a.mount.path: /a, V.emptyDir.a.mount.subPath: a, V.emptyDir.a.mount.subPathExpr: b}}
  - {says: quantity, conf: {<<: *claim, V.persistentVolumeClaim.a.options.sizeLimit: 50g}}
  - {says: below 1Ki, conf: {<<: *claim, V.persistentVolumeClaim.a.options.sizeLimit: "50"}}
  - {says: object can have, conf: {<<: *claim, V.persistentVolumeClaim.a.options.claimName: ondemand_1}}
  - {says: object can have, conf: {<<: *claim, V.persistentVolumeClaim.a.options.storageClass: Fast}}
  - {says: mounted at /a, conf: {V.emptyDir.a.mount.path: /a, V.emptyDir.b.mount.path: /a}}
  - {says: a volume `a`, conf: {<<: *claim, V.emptyDir.a.mount.path: /b}}
  - {says: a volume `a`, conf: *claim, pod: *a}
  - {says: /opt/spark/conf, conf: {K.executor.secrets.a: /opt/spark/conf}}
  - {says: /opt/spark/conf, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /opt/spark/conf}]}}
  - {says: pod-template, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /opt/spark/pod-template}]}}
  - {says: mounted at /a, conf: {local.dir: /a}, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /a}]}}
  - {says: /opt/hadoop/conf, conf: {K.hadoop.configMapName: a, K.driver.secrets.a: /opt/hadoop/conf}}
  - {says: Spark itself, pod: {volumes: [{name: spark-local-dir-1}]}}
  - {says: Spark itself, pod: {volumes: [{name: spark-conf-volume-exec}]}}
  - {says: Two volumes, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /a}, {name: a, mountPath: /a, subPath: b}]}}
  - {says: no volume, spark: {volumeMounts: [{name: a, mountPath: /a}]}}
  - {says: within the volume, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /a, subPath: /a}]}}
  - {says: within the volume, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /a, subPath: a/../b}]}}
  - {says: privileged, pod: *a, spark: {volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]}}
  - {says: both `emptyDir` and `hostPath`, pod: {volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]}}
  - {says: DirectoryOrCreate, pod: {volumes: [{name: a, hostPath: {path: /a, type: directory}}]}}
  - {says: secretName, pod: {volumes: [{name: a, secret: {}}]}}
  - {says: at most 511, pod: {volumes: [{name: a, configMap: {name: a, defaultMode: 644}}]}}
  - {says: within the volume, pod: {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: /a}]}}]}}
  - {says: and a size, pod: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]}}
  - {says: named `spark-ui`, spark: {ports: [{name: spark-ui, containerPort: 4041}]}}
  - {says: Two ports, spark: {ports: [{name: a, containerPort: 1}, {name: a, containerPort: 2}]}}
  - {says: port's name, spark: {ports: [{name: prometheus-metrics, containerPort: 8090}]}}
  - {says: same port, pod: {hostNetwork: true}, spark: {ports: [{containerPort: 7079}]}}
  - {says: must equal, pod: {hostNetwork: true}, spark: {ports: [{containerPort: 80, hostPort: 81}]}}
  - {says: same port, spark: {ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9}]}}
  - {says: object can have, spark: {env: [{name: A, valueFrom: {secretKeyRef: {name: my_keys, key: a}}}]}}
  - {says: a key that, spark: {env: [{name: A, valueFrom: {configMapKeyRef: {name: a, key: a b}}}]}}
  - {says: incomplete, spark: {env: [{name: A, valueFrom: {}}]}}
  - {says: a variable can have, spark: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}}
  - {says: both, spark: {envFrom: [{secretRef: {name: a}, configMapRef: {name: a}}]}}
  - {says: unrendered, spark: {envFrom: [{secretRef: {name: "${KEYS}"}}]}}
  - {says: incomplete, spark: {lifecycle: {preStop: {}}}}
  - {says: both, spark: {livenessProbe: {exec: {command: [a]}, tcpSocket: {port: 1}}}}
  - {says: a resource, spark: {resources: {limits: {gpu: "1"}}}}
  - {says: part of, spark: {resources: {limits: {nvidia.com/gpu: 500m}}}}
  - {says: above its limit, spark: {resources: {requests: {ephemeral-storage: 2Gi}, limits: {ephemeral-storage: 1Gi}}}}
  - {says: above its limit, pod: {containers: [{name: a, image: a, resources: {requests: {cpu: "2"}, limits: {cpu: "1"}}}]}}
  - {says: at least 0, spark: {securityContext: {runAsUser: -1}}}
  - {says: escalating, pod: {containers: [{name: a, image: a, securityContext: {privileged: true, allowPrivilegeEscalation: false}}]}}
  - {says: localhostProfile, pod: {securityContext: {seccompProfile: {type: Localhost}}}}
  - {says: OnRootMismatch, pod: {securityContext: {fsGroupChangePolicy: Never}}}
  - {says: Two containers, pod: {containers: [{name: a, image: a}], initContainers: [{name: a, image: a}]}}
  - {says: has none, pod: {initContainers: [{name: a, image: a, livenessProbe: {exec: {command: [a]}}}]}}
  - {says: object can have, pod: {priorityClassName: High_Priority}}
  - {says: IP address, pod: {hostAliases: [{ip: db, hostnames: [db]}]}}
  - {says: name server, pod: {dnsPolicy: None}}
  - {says: three, pod: {dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}}}
  - {says: hostPID, pod: {hostPID: true, shareProcessNamespace: true}}
  - {says: valid key, pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: ""}]}}}}

# Spark's builders and the API server take these, but the job could never start.
never starts:
  - {says: unrendered, pod: {volumes: [{name: a, persistentVolumeClaim: {claimName: "{{ params.a }}"}}]}}
  - {says: object can have, pod: {volumes: [{name: a, configMap: {name: my_config}}]}}
  - {says: object can have, pod: {volumes: [{name: a, projected: {sources: [{secret: {name: Keys}}]}}]}}
  - {says: object can have, conf: {K.hadoop.configMapName: hadoop_conf}}
  - {says: a medium, pod: {volumes: [{name: a, emptyDir: {medium: memory}}]}}
  - {says: unrendered, pod: {schedulerName: "{{ .Values.scheduler }}"}}
  - {says: shuffle data, conf: {dynamicAllocation.enabled: "true", dynamicAllocation.shuffleTracking.enabled: "false"}}
