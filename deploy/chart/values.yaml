# Build it from deploy/Dockerfile, and push it to where the cluster can pull it.
image:
  repository: berth
  tag: "" # The default is the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs `database.existingSecret`.
replicas: 1

# The platform's config, as in docs/config.md. `database` and `tls` are set further down instead.
# Running pods reload it. Only a new `backend` for this cluster replaces them.
config:
  backend: direct # Or operator.
  namespace: spark
  placement: enforce # With "off", Berth gets no right outside the job namespaces.
  defaults:
    image: spark:4.0.0

# The text of the file for `config.instanceTypes`, as from `--set-file instanceTypes=types.yaml`.
instanceTypes: ""

# How Berth reaches the others of `config.clusters`. The one that it runs in needs none.
# A cluster uses the entry with its own name, or the one that its `kubeconfig` names.
kubeconfigs: {}
#  east: {existingSecret: berth-clusters, key: east} # The default key is `kubeconfig`.
#  west: {inline: "..."} # As from `--set-file kubeconfigs.west.inline=west.kubeconfig`.

# For a release in one of those other clusters, with the same `config` and release name.
accountsOnly:
  cluster: "" # Its name in `config.clusters`. It gets namespaces, accounts and rights, and no server.
  token: true # A token of Berth's account that does not expire, for deploy/make-kubeconfig.

# Berth gets rights in every namespace that `config` names for this cluster, and in these.
jobNamespaces:
  extra: []
  create: true # Those that don't exist yet. They outlast the release.
  # A job can mount any Secret of its namespace. In the release's, that includes the admin's token.
  allowReleaseNamespace: false

# A Secret with a postgresql:// URL. With none, Berth keeps a SQLite file on `persistence`.
database:
  existingSecret: ""
  key: uri

persistence:
  enabled: true # The claim outlasts the release.
  existingClaim: ""
  storageClass: "" # The default is the cluster's.
  size: 10Gi

# A Secret with the keys `admin` and `viewer`: two different words of 32 random characters or more.
# With none, the chart makes one. Give your own under `helm template` or Argo CD, which can't read
# back what they made, and would make it anew each time.
tokens:
  existingSecret: ""

# A Secret of type kubernetes.io/tls, to serve HTTPS.
tls:
  existingSecret: ""

service:
  type: ClusterIP
  port: 8765
  ipFamilyPolicy: PreferDualStack # Both IPv4 and IPv6 if the cluster has both, or else its one.
  annotations: {}

# Jobs' Spark UIs, on a second port of the Service. Behind an Ingress, also set `config.uiUrl`.
ui:
  enabled: true
  port: 8767

# Drivers fetch large bundles from this port, inside the cluster, unless `config.bundleStore` is set.
bundles:
  enabled: true
  port: 8766

# For the Prometheus operator, which scrapes each replica with the viewer's token.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  tlsConfig: {} # With `tls`. Its `serverName` defaults to the Service's name.

# It applies from two replicas on.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

rbac:
  create: true
  # On `direct`, Berth creates these itself, for the jobs that ask for them.
  podGroups: false # For a `batchScheduler` other than `yunikorn`.
  ingresses: false # For `driverIngressOptions`. `config.uiIngress` implies it.
  driverClaims: false # For a driver's volume claim that is made on demand.

# Berth's own account.
serviceAccount:
  create: true
  name: "" # The default is the Deployment's name.
  annotations: {}

# The drivers' account in each job namespace, and the default of `config.defaults.serviceAccount`.
driverServiceAccount:
  create: true
  name: "" # The default is the Deployment's name, and `-driver`.
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

# On OpenShift, which assigns them, `runAsUser`, `runAsGroup` and `fsGroup` are left out below.
# `auto` asks the cluster. `helm template` can't, so give it `true`.
openShift: auto

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# For the variables that `config.notify` names, a bucket's AWS_* keys, or the authority that signed
# the database's certificate.
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
