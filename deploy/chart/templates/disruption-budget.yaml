{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) (not (.Values.accountsOnly).cluster) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "berth.metadata" (list . (include "berth.name" .) .Release.Namespace) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow # Or a database's outage would block every drain.
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
{{- end }}
