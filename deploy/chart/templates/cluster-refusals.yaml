{{- /* Like refusals.yaml, for `config.clusters` and the values that go with it. */ -}}
{{- $clusters := .Values.config.clusters | default dict }}
{{- if (.Values.accountsOnly).cluster }}
{{- $name := (.Values.accountsOnly).cluster }}
{{- if not (hasKey $clusters $name) }}
{{- fail (printf "accountsOnly.cluster is %s, and config.clusters has no such cluster. Give this release the server's values, with that cluster among them." $name) }}
{{- end }}
{{- if eq (include "berth.here" . | fromJson).backend "simulated" }}
{{- fail (printf "config.clusters.%s is simulated, so it needs no accounts. Name another in accountsOnly.cluster." $name) }}
{{- end }}
{{- if lookup "apps/v1" "Deployment" .Release.Namespace (include "berth.name" .) }}
{{- fail (printf "Berth's server runs here, and accountsOnly.cluster would remove it. Give --kube-context the context of %s." $name) }}
{{- end }}
{{- else }}

{{- $used := list }}
{{- range $name, $given := $clusters }}
{{- $own := $given | default dict }}
{{- $source := $own.kubeconfig | default $name }}
{{- $used = append $used $source }}
{{- if not (or (hasKey ($.Values.kubeconfigs | default dict) $source) (isAbs $source)) }}
{{- if $own.kubeconfig }}
{{- fail (printf "config.clusters.%s.kubeconfig is %s, which the pod does not have. Give the name of an entry of kubeconfigs, or the absolute path of a file in extraVolumes." $name $source) }}
{{- else if $own.context }}
{{- fail (printf "config.clusters.%s has a context and no kubeconfig. Add kubeconfigs.%s, or remove the context if Berth runs in that cluster." $name $name) }}
{{- end }}
{{- end }}
{{- range $key := list "instanceTypes" "snapshot" }}
{{- if and (get $own $key) (not (isAbs (toString (get $own $key)))) }}
{{- fail (printf "config.clusters.%s.%s names a file that the pod does not have. Give the absolute path of a file in extraVolumes." $name $key) }}
{{- end }}
{{- end }}
{{- end }}

{{- $paths := include "berth.kubeconfigPaths" . | fromJson }}
{{- $size := add (len .Values.instanceTypes) (len (include "berth.config" .)) }}
{{- range $name, $source := .Values.kubeconfigs }}
{{- if eq (empty $source.existingSecret) (empty $source.inline) }}
{{- fail (printf "kubeconfigs.%s needs exactly one of existingSecret and inline. Give one." $name) }}
{{- end }}
{{- if not (or (has $name $used) (has (get $paths $name) $used)) }}
{{- fail (printf "No cluster uses kubeconfigs.%s. Add config.clusters.%s, name it in a cluster's kubeconfig, or remove it." $name $name) }}
{{- end }}
{{- $size = add $size (len ($source.inline | default "")) }}
{{- end }}
{{- if gt $size 1048576 }}
{{- fail "config, instanceTypes and the inline kubeconfigs share a Secret, and pass its limit of 1 MiB. Move the kubeconfigs to an existingSecret." }}
{{- end }}

{{- $homes := include "berth.homeClusters" . | fromJsonArray }}
{{- if gt (len $homes) 1 }}
{{- fail (printf "These clusters have no kubeconfig, so each would be the one that Berth runs in: %s. Give all but that one an entry in kubeconfigs." (join ", " $homes)) }}
{{- end }}
{{- range $homes }}
{{- if hasPrefix "http" ((get $clusters . | default dict).bundleStore | default "") }}
{{- fail (printf "config.clusters.%s.bundleStore is a server's URL, which the chart sets itself for the cluster that Berth runs in. Remove it, and use bundles.enabled and bundles.port." .) }}
{{- end }}
{{- end }}
{{- end }}
