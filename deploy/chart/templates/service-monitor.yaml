{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled (not (.Values.accountsOnly).cluster) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "berth.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "berth.labels" . | fromYaml) $monitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /metrics
      scheme: {{ include "berth.scheme" . }}
      interval: {{ $monitor.interval }}
      authorization:
        credentials: {name: {{ include "berth.tokens" . | quote }}, key: viewer}
      {{- if .Values.tls.existingSecret }}
      {{- /* Prometheus calls a pod by its address, which no certificate names. */}}
      {{- $host := printf "%s.%s.svc" (include "berth.name" .) .Release.Namespace }}
      tlsConfig: {{- merge (dict) $monitor.tlsConfig (dict "serverName" $host) | toYaml | nindent 8 }}
      {{- end }}
{{- end }}
