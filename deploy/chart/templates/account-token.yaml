{{- if and (.Values.accountsOnly).cluster (.Values.accountsOnly).token }}
# Kubernetes puts a token in it, which holds until this Secret or the account is deleted.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {{- include "berth.metadata" (list . (printf "%s-login" (include "berth.name" .)) .Release.Namespace) | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ include "berth.account" . | quote }}
{{- end }}
