{{- if .Values.jobNamespaces.create }}
{{- range include "berth.jobNamespaces" . | fromJsonArray }}
{{- if not (or (eq . "default") (eq . $.Release.Namespace) (lookup "v1" "Namespace" "" .)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
{{- end }}
