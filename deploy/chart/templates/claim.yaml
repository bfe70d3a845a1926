{{- $claim := .Values.persistence }}
{{- if and $claim.enabled (not $claim.existingClaim) (not .Values.database.existingSecret) (not (.Values.accountsOnly).cluster) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "berth.metadata" (list . (include "berth.name" .) .Release.Namespace) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $claim.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $claim.size | quote }}
{{- end }}
