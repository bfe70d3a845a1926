{{- /* A binding of the role of the same name. With no namespace, it is the cluster's. */ -}}
{{- define "berth.binding" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- include "berth.metadata" (list .root .name .namespace) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote .account }}, namespace: {{ quote .home }}}
{{- end }}

{{- $here := include "berth.here" . | fromJson }}
{{- if and .Values.rbac.create $here }}
{{- $name := include "berth.name" . }}
{{- $berth := dict "root" . "account" (include "berth.account" .) "home" .Release.Namespace }}
{{- range $namespace := $here.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" (list $ $name $namespace) | nindent 2 }}
# `get` is for adopting an object when the answer to its `create` was lost.
rules:
  {{- if eq $here.backend "direct" }}
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [create, get, delete]}
  {{- if $.Values.rbac.podGroups }}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [create, get, patch, delete]}
  {{- end }}
  {{- if or $.Values.rbac.ingresses $here.uiIngress }}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, get, delete]}
  {{- end }}
  {{- if $.Values.rbac.driverClaims }}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get]}
  {{- end }}
  {{- else }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [create, get, list, watch, delete]}
  {{- end }}
  - {apiGroups: [""], resources: [secrets], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods/log, pods/proxy], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
---
{{ include "berth.binding" (merge (dict "name" $name "namespace" $namespace) $berth) }}

{{- with $account := include "berth.driverAccount" $ }}
{{- $role := printf "%s-driver" $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" (list $ $role $namespace) | nindent 2 }}
# Spark makes its executors, their conf and their claims, and deletes by label as it stops.
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create, deletecollection]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, list, deletecollection]}
  - {apiGroups: [""], resources: [services], verbs: [deletecollection]}
---
{{ include "berth.binding" (dict "root" $ "name" $role "namespace" $namespace "account" $account "home" $namespace) }}
{{- end }}
{{- end }}

{{- /* Helm reads a bare `off` as false. */}}
{{- if not (has (toString $here.placement) (list "off" "false")) }}
{{- $role := printf "%s:%s" .Release.Namespace $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.metadata" (list . $role "") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes, pods, namespaces, resourcequotas, limitranges], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims], verbs: [list, watch]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list, watch]}
  - {apiGroups: [eks.amazonaws.com], resources: [nodeclasses], verbs: [list, watch]}
  # It is in kube-system, where some managed clusters let no one create a Role.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
---
{{ include "berth.binding" (merge (dict "name" $role "namespace" "") $berth) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" (list . $role "default") | nindent 2 }}
# Karpenter's NodeClaims have no namespace, so their events are filed here.
rules:
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
---
{{ include "berth.binding" (merge (dict "name" $role "namespace" "default") $berth) }}
{{- end }}
{{- end }}
