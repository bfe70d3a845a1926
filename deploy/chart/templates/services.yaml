{{- if not (.Values.accountsOnly).cluster }}
{{- $name := include "berth.name" . }}
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list . $name .Release.Namespace) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  ipFamilyPolicy: {{ .Values.service.ipFamilyPolicy | default "PreferDualStack" }}
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.service.port }}, targetPort: api, appProtocol: {{ include "berth.scheme" . }}}
    {{- if .Values.ui.enabled }}
    - {name: ui, port: {{ .Values.ui.port }}, targetPort: ui, appProtocol: {{ include "berth.scheme" . }}}
    {{- end }}
{{- if include "berth.servesBundles" . }}
---
# This port takes no token, so it stays inside the cluster whatever `service.type` is.
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list . (printf "%s-bundles" $name) .Release.Namespace) | nindent 2 }}
spec:
  ipFamilyPolicy: PreferDualStack
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: bundles, port: {{ .Values.bundles.port }}, targetPort: bundles, appProtocol: http}
{{- end }}
{{- end }}
