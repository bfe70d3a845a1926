# A Secret, since a config may hold a bucket's keys.
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" (list . (printf "%s-config" (include "berth.name" .)) .Release.Namespace) | nindent 2 }}
stringData:
  berth.yaml: | {{- include "berth.config" . | nindent 4 }}
  {{- with .Values.instanceTypes }}
  instance-types.yaml: {{ toJson . }}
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
