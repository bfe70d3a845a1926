{{- if not (.Values.accountsOnly).cluster }}
# A Secret, since a config may hold a bucket's keys.
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" (list . (printf "%s-config" (include "berth.name" .)) .Release.Namespace) | nindent 2 }}
stringData:
  berth.yaml: | {{- include "berth.config" . | nindent 4 }}
  {{- with .Values.instanceTypes }}
  instance-types.yaml: {{ toJson . }}
  {{- end }}
{{- $inline := dict }}
{{- range $name, $source := .Values.kubeconfigs }}
{{- with $source.inline }}{{ $_ := set $inline (printf "%s.kubeconfig" $name) (b64enc .) }}{{ end }}
{{- end }}
{{- /* Beside the config, so that a new cluster reaches a pod at once with its kubeconfig. A key that leaves `stringData` would stay in the Secret. */}}
{{- with $inline }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if not .Values.tokens.existingSecret }}
{{- $name := include "berth.tokens" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" (list . $name .Release.Namespace) | nindent 2 }}
data:
  {{- range list "admin" "viewer" }}
  {{ . }}: {{ get $kept . | default (printf "berth_%s" (randAlphaNum 43) | b64enc) }}
  {{- end }}
{{- end }}
{{- end }}
