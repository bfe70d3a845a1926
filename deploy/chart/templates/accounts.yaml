{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . (include "berth.account" .) .Release.Namespace) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.driverServiceAccount.create }}
{{- range include "berth.jobNamespaces" . | fromJsonArray }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list $ (include "berth.driverAccount" $) .) | nindent 2 }}
  {{- with $.Values.driverServiceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
