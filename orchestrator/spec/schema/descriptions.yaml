# What an editor shows for each field, by the model that declares it.

# A job
Job:
  main: The file to run. A path is shipped, `local://` is already where Spark runs, and other URLs are fetched.
  name: Any text. By default, the name of `main`.
  code: The folder to ship. By default, the one that holds `main`.
  bundle: The SHA-256 of an uploaded tar.gz, which the job's paths are then relative to.
  type: The job's language. By default it follows from `main`.
  mainClass: The class to run, in a jar.
  args: The job's arguments, kept as typed.
  interruptible: Run executors on spot nodes, until fallback. The driver never does. Default false.
  replace: Stops the unfinished jobs of this name and queue first, as a streaming job needs.
  cluster: The cluster to run on, or a list to choose from. By default, any that its queue may use.
  schedule: Runs the job again and again. `berth schedule apply` takes a file that has this.
  writtenAs: Berth sets this for a job that came as a SparkApplication. Leave it out.
  writtenIn: Berth notes here which settings a SparkApplication gave in a `template`. Leave it out.
Schedule:
  cron: Five fields of cron, `@daily` and the like, or `@every 10m`.
  timeZone: The zone of `cron` and of placeholders, as `Europe/Paris`. Default UTC.
  overlap: What a slot does while an earlier job is unfinished. Default `skip`.
  catchUp: How late a slot may start, or `latest` for only the newest, however late. Default `1h`.
  paused: Pauses or resumes the schedule when it is applied. By default it stays as it is.
Settings:
  namespace: Where the pods run. By default, the config's.
  queue: One of the config's `queues`. Default `default`.
  priority: A higher one goes first within its queue. Default 0.
  retries: Further attempts after a failure of the job's own, as a count or `unlimited`. Default 0.
  retryDelay: The wait before the first retry, which then doubles. Default `2s`.
  timeout: How long each attempt may run, as in `2h`. By default there is no limit.
  cleanupAfter: How long a finished job's pods or files stay. Default `0s`.
  sizing: "`advise` (the default) measures what the job uses. `auto` also changes its memory, and `off` does neither."
  sizingCap: The most memory that `auto` may raise a pod to. By default, four times what it asks for.
  podSecurity: "`restricted` gives every container what that Pod Security level requires. Default `none`."
  pythonPath: Import roots in the shipped folder. By default, its root.
  deps: Files and packages that the job needs.
  driver: The driver's size, and settings for it alone.
  executor: How many executors, their size, and settings for them alone.
  operator: What only the `operator` backend can do.
SparkSettings:
  imagePullPolicy: When the kubelet pulls the image.
  imagePullSecrets: Secrets that hold credentials for the image's registry.
  sparkVersion: The version of Spark in the image. It is never guessed from a tag. Default 4.0.0.
  sparkConf: Spark's own settings. A key must agree with a field that says the same.
  memoryOverheadFactor: Overhead as a share of the heap. Default 0.4 for Python and R, otherwise 0.1.
  pythonVersion: Python's major version, which must be 3.
  dynamicAllocation: Lets Spark add and remove executors as its work changes.
  proxyUser: The user that Spark impersonates.
PodFields:
  image: The container image, which a cluster needs.
  serviceAccount: The pods' service account. The driver's must be able to create executors.
  env: "Variables, each as text or as `{secret: NAME, key: KEY}`."
  labels: Labels for the pods.
  podTemplate: Any other part of a pod. Spark's container is the one named `spark`.
Sizes:
  cores: Task slots, and the CPUs requested unless `coreRequest` says otherwise. Default 1.
  coreRequest: The CPU to request, as in `1500m`.
  coreLimit: A CPU limit. By default there is none.
  memory: The heap, as in `4g` or `4Gi`. A bare number is MiB. Default `1g`.
  memoryOverhead: Memory requested beyond the heap. By default a share of it, and at least 384 MiB.
  gpu: Devices for each pod.
  javaOptions: Extra options for the JVM.
ExecutorSettings:
  instances: How many executors to ask for. Default 2.
  minInstances: How many must have room before the job launches, and it must keep. Default 1.
Gpu:
  name: The resource's name. Default `nvidia.com/gpu`.
  quantity: How many each pod gets.
SecretRef:
  secret: A Secret in the job's namespace. The `local` backend reads Berth's own variable instead.
  key: The entry of that Secret.
SparkDeps:
  pyFiles: Python files, zips and eggs to import from.
  files: Files for the working folder of every pod.
  jars: Jars for the class path.
  archives: Archives to unpack in the working folder. `#name` names the result.
  packages: Maven coordinates, as `group:artifact:version`.
  excludePackages: Maven packages to leave out, as `group:artifact`.
  repositories: More Maven repositories.
Deps:
  pip: Requirements, requirements files and wheels, installed for each attempt.
DynamicAllocation:
  enabled: Turns it on. Default false.
  initialExecutors: How many to start with.
  minExecutors: The fewest to keep.
  maxExecutors: The most to ask for.
  shuffleTrackingEnabled: Keep executors that hold shuffle data. Default true.
  shuffleTrackingTimeout: How long to keep them for that, in milliseconds.

# What the operator does
OperatorFeatures:
  batchScheduler: "`volcano`, `yunikorn`, or a kube-scheduler that has the coscheduling plugin."
  batchSchedulerOptions: Settings for that scheduler.
  driverIngressOptions: Services and ingresses for more of the driver's ports.
  monitoring: How Spark's metrics are exposed.
  sparkConfigMap: A ConfigMap of Spark's config files.
  sparkUIOptions: The service and the ingress of Spark's UI.
  suspend: Create the application suspended.
OperatorOptions:
  labels: Labels for the SparkApplication, and not for its pods.
  annotations: Annotations for the SparkApplication, and not for its pods.
  driverMemoryLimit: A memory limit for the driver, above its request.
  executorMemoryLimit: A memory limit for each executor, above its request.
BatchSchedulerOptions:
  priorityClassName: The priority class of the group of pods.
  queue: The batch scheduler's own queue.
  resources: What the group needs in all. By default, the sum of its pods.
Monitoring:
  exposeDriverMetrics: Expose the driver's metrics.
  exposeExecutorMetrics: Expose the executors' metrics.
  metricsProperties: The content of `metrics.properties`.
  metricsPropertiesFile: The path of a `metrics.properties` in the image.
  prometheus: Settings for the JMX exporter.
Prometheus:
  jmxExporterJar: The path of the exporter's jar in the image.
  configFile: The path of the exporter's config in the image.
  configuration: The content of the exporter's config.
  port: The port that it serves on.
  portName: That port's name.
UiOptions:
  ingressAnnotations: Annotations for the ingress.
  ingressTLS: Certificates for the ingress.
  serviceAnnotations: Annotations for the service.
  serviceLabels: Labels for the service.
  servicePort: The service's port.
  servicePortName: That port's name.
  serviceType: The service's type, such as `ClusterIP`.
DriverIngress:
  ingressURLFormat: The ingress's URL, with the operator's placeholders.
UiIngress:
  urlFormat: "Each job's URL, in which {{$appName}}, {{$appNamespace}} and {{$appId}} are filled in."
  className: The ingress class.
  annotations: Annotations for the ingress, unless a job gives its own.
  tls: Certificates for the ingress, unless a job gives its own.
IngressTls:
  hosts: The names that the certificate covers.
  secretName: The Secret that holds it.

# A SparkApplication
Manifest:
  apiVersion: The operator's API.
  kind: Marks this as a SparkApplication.
  metadata: The job's name, namespace and labels.
  spec: What to run.
  bundle: The SHA-256 of an uploaded tar.gz, which the job's paths are then relative to.
  status: Berth ignores this.
ScheduledSpec:
  schedule: Five fields of cron, `@daily` and the like, or `@every 10m`.
  timeZone: The zone of `schedule`. Default UTC.
  template: What to run, as a SparkApplication's `spec`.
  suspend: Pauses the schedule.
  concurrencyPolicy: What a slot does while an earlier run is unfinished. Default `Allow`.
  successfulRunHistoryLimit: Berth ignores this, and keeps jobs for as long as `retention` says.
  failedRunHistoryLimit: Berth ignores this, and keeps jobs for as long as `retention` says.
ManifestSpec:
  mainApplicationFile: The file to run.
  type: The job's language.
  mode: Berth runs the driver in the cluster, whatever this says.
  mainClass: The class to run, in a jar.
  arguments: The job's arguments, kept as typed.
  image: The container image of both roles.
  deps: Files and packages that the job needs.
  hadoopConf: Hadoop's settings, which become `spark.hadoop.*`.
  hadoopConfigMap: A ConfigMap of Hadoop's config files.
  nodeSelector: Labels that the nodes of both roles must have.
  volumes: Volumes that a role may mount.
  restartPolicy: Becomes `retries` and `retryDelay`.
  failureRetries: Has no effect. Use `restartPolicy`.
  retryInterval: Has no effect. Use `restartPolicy`.
  timeToLiveSeconds: How long a finished job's pods stay.
  driver: The driver's size and settings.
  executor: The executors' number, size and settings.
RestartPolicy:
  type: When to run again. A job that succeeds is never rerun.
  onFailureRetries: Further attempts after a failure.
  onFailureRetryInterval: Seconds before the first of them.
  onSubmissionFailureRetries: Further attempts after a failed submission.
  onSubmissionFailureRetryInterval: Seconds before the first of them.
ManifestRole:
  image: This role's container image.
  serviceAccount: This role's service account.
  memoryLimit: A memory limit above the request.
  template: A pod template. An unknown field in it draws a warning.
  labels: Labels for the pods.
  annotations: Annotations for the pods.
  nodeSelector: Labels that the node must have.
  envVars: Variables, by name.
  envSecretKeyRefs: Variables from Secrets, by name.
  configMaps: ConfigMaps to mount.
  secrets: Secrets to mount.
  hostNetwork: Use the node's network.
  shareProcessNamespace: Let the pod's containers see each other's processes.
  priorityClassName: The pods' priority class.
  schedulerName: The scheduler that places the pods.
  terminationGracePeriodSeconds: How long a pod has to stop.
  tolerations: Taints that the pods tolerate.
  sidecars: Containers that run beside Spark's.
  initContainers: Containers that run before Spark's.
  affinity: Rules about nodes, and about other pods.
  dnsConfig: The pods' DNS settings.
  env: Variables for Spark's container.
  envFrom: ConfigMaps and Secrets whose entries all become variables.
  hostAliases: Entries for `/etc/hosts`.
  lifecycle: Hooks for Spark's container.
  ports: More ports for Spark's container.
  securityContext: The security settings of Spark's container.
  podSecurityContext: The security settings of the whole pod.
  volumeMounts: Where Spark's container mounts the application's `volumes`.
ManifestDriver:
  kubernetesMaster: The API server's address, as the driver reaches it.
  podName: Left out, since each attempt has a name of its own.
  serviceAnnotations: Annotations for the driver's service.
  serviceLabels: Labels for the driver's service.
ManifestExecutor:
  instances: How many executors to ask for. Default 1.
  deleteOnTermination: Delete an executor's pod when it ends.
NamedPath: {name: The object's name., path: Where it is mounted.}
MountedSecret:
  secretType: "`GCPServiceAccount` and `HadoopDelegationToken` also set the usual variable."
SecretKey: {name: The Secret's name., key: The entry of that Secret.}

# The config
Config:
  uiIngress: On `direct`, gives the Spark UI of every job an ingress.
  backend: What runs the jobs. Default `local`.
  database: "`sqlite:///berth.db`, or `postgresql://...` for replicas. By default, a file in --data-dir."
  namespace: For jobs and queues that name none. Default `default`.
  placement: "`enforce` refuses what can never run and holds what has no room, `warn` launches all, and `off` does not check. Default `enforce`."
  maxStarting: The most jobs that are launched and not yet running. Default 200.
  maxRunning: The most jobs that are launched and not yet ended. No limit, except on `local`.
  maxQueued: The most jobs that may wait. Default 1,000,000.
  maxRequestsPerSecond: For each user on each replica. Default 10,000.
  startTimeout: For the driver to start, and again for its executors to get a place. Default `10m`.
  spotFallbackAfter: How long executors wait for spot nodes. Default `5m`.
  historyServerUrl: Gives each job a link to Spark's history server.
  publicUrl: Where browsers reach Berth, for the links in notifications. By default, where it listens.
  uiUrl: Where browsers reach `--ui-port`, on another origin than Berth's. With `{id}` in its host, each job has its own.
  buckets: S3-compatible buckets that Berth may fetch from, by name.
  bundleStore: "How large bundles reach pods: `s3://BUCKET/PREFIX`, or the URL at which pods reach Berth."
  pipIndex: The index that `deps.pip` installs from.
  tls: A certificate and its key, to serve HTTPS.
  allow: What submitters may use that otherwise only admins may.
  retention: How long jobs, logs and bundles are kept. One duration sets all three.
  defaults: Settings for every job, which a queue's defaults and the job itself override.
  clusters: Several clusters by name, which share the queues. By default there is one, which the server's flags name.
  queues: Queues by name. `default` always exists.
  notify: The receivers that are told when a job fails, succeeds or stalls, or a slot is missed.
  nodePools: Pools that an autoscaler can grow.
  plugins: Flyte's block, pasted as it is.
Defaults:
  envFromEnv: Maps a pod's variable to one of Berth's own.
  interruptible: How executors get onto spot nodes. Or `true`, as the default of the job's flag.
  nonInterruptible: How drivers, and all other executors, keep off spot nodes.
  resourceTolerations: Tolerations by resource, for each role that requests it.
ReceiverSettings:
  name: Names it in logs and metrics, and keeps what it is owed when its URL changes.
  url: Where notifications are posted.
  urlEnv: A variable of Berth's that holds the URL, in place of `url`.
  "on": What it is told of. By default `failed`, `stalled` and `missed`.
  "true": The same as `on`, which Helm and other tools that follow YAML 1.1 rewrite so.
  queues: Only these queues' jobs and schedules. By default, all.
  secretEnv: A variable of Berth's that holds the key with which each body is signed.
  format: "`json`, the default, sends the event. `slack` sends a message for a Slack webhook."
CapacityRules:
  tolerations: Taints that these pods tolerate.
  nodeSelector: Labels that their nodes must have.
  requirement: A label rule that their nodes must meet, on top of the job's own node affinity.
Queue:
  weight: Its share of the cluster, against other queues'. Default 1.
  limits: "The most that its jobs may request together, as in `{cpu: 200, memory: 1Ti}`."
  maxPriority: The highest `priority` that its jobs may have.
  labels: Labels for all its jobs' pods. A job cannot override them.
  sharedAccess: Lets all who may submit to it read, cancel and rerun each other's jobs.
  clusters: The clusters that its jobs may use. By default, all.
  defaults: Settings for this queue's jobs, which override the config's and the cluster's `defaults`.
_WithInstanceTypes:
  instanceTypes: A YAML or JSON file of the instance types that Karpenter can launch. Its path is relative to this file.
ClusterSettings:
  backend: What runs jobs there. `simulated` if it has only a `snapshot`, else `operator` if the config's is, else `direct`.
  kubeconfig: The file with its address and credentials, relative to the config. By default, the server's own.
  context: Of that kubeconfig. By default, its current one.
  snapshot: A file from `berth snapshot`, relative to the config. `simulated` runs on it, and a replay uses it.
  namespace: For jobs and queues that name none. By default, the config's.
  placement: "`enforce`, `warn` or `off`. By default, the config's."
  historyServerUrl: Its history server. By default, the config's.
  uiIngress: On `direct`, gives the Spark UI of its jobs an ingress. By default, the config's.
  bundleStore: How large bundles reach its pods. By default, the config's.
  defaults: Settings for jobs there, which override the config's `defaults`.
  nodePools: Its node pools that can grow, and that Berth cannot see.
NodePool:
  name: The pool's name.
  maxNodes: The most nodes that it can have.
  labels: The labels of its nodes.
  taints: The taints of its nodes.
  allocatable: "What each node has for pods, as in `{cpu: 16, memory: 58Gi}`."
Bucket:
  endpoint: Its URL, which must work from pods too. By default, AWS's.
  region: Its region.
  accessKeyId: With no keys here, the `AWS_*` variables or the role of Berth's process are used.
  secretAccessKey: The secret that goes with `accessKeyId`.
Tls: {cert: The path of a PEM certificate., key: The path of its key.}
Retention:
  jobs: From a job's end. Default `30d`.
  logs: From a job's end. Default `14d`.
  bundles: From the last upload, once no job names it. Default `1d`.

# Flyte's block
plugins:
  k8s: Flyte's defaults for pods. Keys that don't concern Spark's draw a warning.
  spark: Flyte's defaults for Spark.
k8s:
  default-affinity: An affinity that holds beside the job's own.
  default-annotations: Annotations for every pod.
  default-env-vars: Variables for every pod. The job's own win.
  default-env-vars-from-env: Maps a pod's variable to one of Berth's own.
  default-labels: Labels for every pod.
  default-node-selector: Labels that every pod's node must have.
  default-pod-dns-config: DNS settings for every pod.
  default-pod-security-context: Security settings for every pod.
  default-security-context: Security settings for Spark's container.
  default-tolerations: Tolerations for every pod.
  enable-host-networking-pod: Use the node's network.
  interruptible-node-selector: Labels of spot nodes.
  interruptible-node-selector-requirement: The rule that picks spot nodes.
  interruptible-tolerations: Tolerations for executors on spot nodes.
  non-interruptible-node-selector-requirement: The rule that keeps other pods off spot nodes.
  resource-tolerations: Tolerations by resource, for each role that requests it.
  scheduler-name: The scheduler that places the pods.
spark:
  spark-config-default: Spark's settings for every job.
  spark-history-server-url: Gives each job a link to Spark's history server.

# The parts of a pod that bear on what Berth does. Kubernetes's reference has the rest.
PodTemplateSpec:
  metadata: Labels and annotations for the pod.
  spec: The pod's own settings.
  apiVersion: Ignored, so that a whole Pod can be pasted.
  kind: Ignored, so that a whole Pod can be pasted.
PodSpec:
  affinity: Rules about nodes and other pods. Required node affinities of all layers must hold.
  containers: Merged by name. Spark's is `spark`, and any other is a sidecar.
  initContainers: Containers that run before Spark's, merged by name.
  nodeSelector: Labels that the node must have, merged by key.
  priorityClassName: The pod's priority class.
  schedulerName: The scheduler that places the pod. Berth models only the default one.
  securityContext: Security settings for the whole pod.
  tolerations: Taints that the pod tolerates, joined with those of other layers.
  topologySpreadConstraints: How pods spread over zones or nodes.
  volumes: Volumes that containers may mount, merged by name.
Container:
  name: "`spark` or `primary` for Spark's own container."
  image: A sidecar's image. For Spark's, use the job's `image`.
  env: Variables, merged by name.
  envFrom: ConfigMaps and Secrets whose entries all become variables.
  resources: Spark overwrites its own CPU and memory, so use `cores` and `memory` for those.
  volumeMounts: Where volumes appear, merged by path.
Toleration:
  key: The taint's key. With none, `Exists` tolerates every taint.
  operator: "`Equal`, the default, or `Exists`."
  value: The taint's value, for `Equal`.
  effect: "`NoSchedule`, `PreferNoSchedule` or `NoExecute`. With none, all three."
  tolerationSeconds: How long the pod may stay on a node with a `NoExecute` taint.
Taint: {key: Its key., value: Its value., effect: What it does to pods that don't tolerate it.}
NodeSelectorRequirement:
  key: The node's label.
  operator: How the label is compared with `values`.
  values: None for `Exists` and `DoesNotExist`, and one for `Gt` and `Lt`.
