{{/* The volume of an existing Secret with kubeconfigs. It takes the name, which may be too long for one. */}}
{{- define "berth.kubeconfigVolume" -}}
kubeconfigs-{{ sha256sum . | trunc 10 }}
{{- end }}

{{/* A JSON list: the existing Secrets that hold kubeconfigs. */}}
{{- define "berth.kubeconfigSecrets" -}}
{{- $found := list -}}
{{- range .Values.kubeconfigs }}{{ $found = append $found .existingSecret }}{{ end -}}
{{ $found | compact | uniq | sortAlpha | toJson }}
{{- end }}

{{/* A JSON map: each entry of `kubeconfigs`, with its path in the pod. */}}
{{- define "berth.kubeconfigPaths" -}}
{{- $paths := dict -}}
{{- range $name, $source := .Values.kubeconfigs -}}
{{- if $source.existingSecret -}}
{{- $_ := set $paths $name (printf "/etc/berth/kubeconfigs/%s/%s" $source.existingSecret ($source.key | default "kubeconfig")) -}}
{{- else -}}
{{- $_ := set $paths $name (printf "/etc/berth/config/%s.kubeconfig" $name) -}}
{{- end -}}
{{- end -}}
{{ toJson $paths }}
{{- end }}

{{/* A JSON map: `config.clusters`, with paths in place of the names of `kubeconfigs`. */}}
{{- define "berth.clusters" -}}
{{- $paths := include "berth.kubeconfigPaths" . | fromJson -}}
{{- $clusters := dict -}}
{{- range $name, $given := .Values.config.clusters -}}
{{- $own := deepCopy ($given | default dict) -}}
{{- with get $paths ($own.kubeconfig | default $name) }}{{ $_ := set $own "kubeconfig" . }}{{ end -}}
{{- $_ := set $clusters $name $own -}}
{{- end -}}
{{ toJson $clusters }}
{{- end }}

{{/* A JSON list: the names of the clusters that Berth reaches with its pod's own account. */}}
{{- define "berth.homeClusters" -}}
{{- $found := list -}}
{{- range $name, $own := include "berth.clusters" . | fromJson -}}
{{- $isSimulated := eq ($own.backend | default (ternary "" "simulated" (empty $own.snapshot))) "simulated" -}}
{{- if not (or $own.kubeconfig $isSimulated) }}{{ $found = append $found $name }}{{ end -}}
{{- end -}}
{{ toJson $found }}
{{- end }}

{{/*
A JSON map: the settings in force on the cluster that this release is installed in, as
`Config.for_cluster` gives them. It is empty if no job runs there.
*/}}
{{- define "berth.here" -}}
{{- $config := .Values.config -}}
{{- $name := (.Values.accountsOnly).cluster | default (include "berth.homeClusters" . | fromJsonArray | first) | default "" -}}
{{- $here := dict -}}
{{- if or $name (not $config.clusters) -}}
{{- $own := get ($config.clusters | default dict) $name | default dict -}}
{{- $here = dict "name" $name -}}
{{- range $key := list "backend" "namespace" "placement" "uiIngress" "bundleStore" -}}
{{- $value := index $own $key -}}
{{- $_ := set $here $key (ternary (index $config $key) $value (kindIs "invalid" $value)) -}}
{{- end -}}
{{- $namespaces := append .Values.jobNamespaces.extra (coalesce ($own.defaults).namespace ($config.defaults).namespace $here.namespace) -}}
{{- range $config.queues -}}
{{- $allowed := (.).clusters | default list -}}
{{- if kindIs "string" $allowed }}{{ $allowed = list $allowed }}{{ end -}}
{{- if or (not $name) (not $allowed) (has $name (toStrings $allowed)) -}}
{{- $namespaces = append $namespaces ((.).defaults).namespace -}}
{{- end -}}
{{- end -}}
{{- $_ := set $here "namespaces" ($namespaces | compact | toStrings | uniq | sortAlpha) -}}
{{- end -}}
{{ toJson $here }}
{{- end }}
