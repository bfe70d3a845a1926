{{/* It leaves room for a suffix within a Service's 63 characters. */}}
{{- define "berth.name" -}}
{{- $own := ternary .Release.Name (printf "%s-berth" .Release.Name) (contains "berth" .Release.Name) -}}
{{- .Values.fullnameOverride | default $own | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, a name and a namespace. */}}
{{- define "berth.metadata" -}}
name: {{ index . 1 | quote }}
{{- with index . 2 }}
namespace: {{ quote . }}
{{- end }}
labels: {{- include "berth.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "berth.account" -}}
{{ .Values.serviceAccount.name | default (include "berth.name" .) }}
{{- end }}

{{- define "berth.driverAccount" -}}
{{- $account := .Values.driverServiceAccount -}}
{{ $account.name | default (ternary (printf "%s-driver" (include "berth.name" .)) "" $account.create) }}
{{- end }}

{{- define "berth.tokens" -}}
{{ .Values.tokens.existingSecret | default (printf "%s-tokens" (include "berth.name" .)) }}
{{- end }}

{{- define "berth.scheme" -}}
{{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "berth.servesBundles" -}}
{{- $here := include "berth.here" . | fromJson -}}
{{ if and .Values.bundles.enabled $here (not $here.bundleStore) }}true{{ end }}
{{- end }}

{{/* OpenShift gives each namespace its own range of ids, and refuses a pod that asks for others. */}}
{{- define "berth.podSecurityContext" -}}
{{- $context := .Values.podSecurityContext | default dict -}}
{{- $setting := .Values.openShift | toString -}}
{{- $isDetected := .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
{{- if or (eq $setting "true") (and (ne $setting "false") $isDetected) -}}
{{- $context = omit $context "runAsUser" "runAsGroup" "fsGroup" -}}
{{- end -}}
{{ toYaml $context }}
{{- end }}

{{/* A JSON list, of those in this release's cluster. */}}
{{- define "berth.jobNamespaces" -}}
{{ (include "berth.here" . | fromJson).namespaces | default list | toJson }}
{{- end }}

{{/* The user's config, over what the chart knows. */}}
{{- define "berth.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- with include "berth.driverAccount" . -}}
{{- $_ := set $config "defaults" (merge ($config.defaults | default dict) (dict "serviceAccount" .)) -}}
{{- end -}}
{{- if $config.clusters }}{{ $_ := set $config "clusters" (include "berth.clusters" . | fromJson) }}{{ end -}}
{{- if include "berth.servesBundles" . -}}
{{- $url := printf "http://%s-bundles.%s.svc:%d" (include "berth.name" .) .Release.Namespace (int .Values.bundles.port) -}}
{{- /* No other cluster can resolve that name, so none inherits it. */ -}}
{{- $home := (include "berth.here" . | fromJson).name -}}
{{- $scope := $config -}}
{{- if $home }}{{ $scope = get $config.clusters $home }}{{ end -}}
{{- $_ := set $scope "bundleStore" $url -}}
{{- end -}}
{{- if .Values.instanceTypes -}}
{{- $_ := set $config "instanceTypes" "instance-types.yaml" -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}
