{{- if not (.Values.accountsOnly).cluster }}
{{- $name := include "berth.name" . }}
{{- $postgres := .Values.database.existingSecret }}
{{- $kubeconfigs := include "berth.kubeconfigSecrets" . | fromJsonArray }}
{{- $scheme := include "berth.scheme" . | upper }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" (list . $name .Release.Namespace) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate # SQLite refuses a second server, so the old pod must go first.
    {{- end }}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "berth.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* Berth reloads its config, but a kubelet may take a minute to deliver it, and the old backend's rights go at once. */}}
        berth.dev/backend: {{ (include "berth.here" . | fromJson).backend | default "none" | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "berth.account" . | quote }}
      enableServiceLinks: false
      securityContext: {{- include "berth.podSecurityContext" . | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "berth.selector" . | nindent 14 }}
      containers:
        - name: berth
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - "--host=::" # Every address, IPv4 and IPv6.
            - --port={{ .Values.service.port }}
            {{- if .Values.ui.enabled }}
            - --ui-port={{ .Values.ui.port }}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            {{- end }}
          {{- /* Not flags, so that `kubectl exec` of `berth token` or `berth doctor` has them too. */}}
          env:
            - {name: BERTH_CONFIG, value: /etc/berth/config/berth.yaml}
            - {name: BERTH_DATA_DIR, value: /data}
            - {name: BERTH_ADMIN_TOKEN_FILE, value: /etc/berth/tokens/admin}
            - {name: BERTH_VIEWER_TOKEN_FILE, value: /etc/berth/tokens/viewer}
            {{- with $postgres }}
            - name: BERTH_DATABASE
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.database.key }}}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.extraEnvFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: api, containerPort: {{ .Values.service.port }}}
            {{- if .Values.ui.enabled }}
            - {name: ui, containerPort: {{ .Values.ui.port }}}
            {{- end }}
            {{- if include "berth.servesBundles" . }}
            - {name: bundles, containerPort: {{ .Values.bundles.port }}}
            {{- end }}
          {{- /* Berth listens only once it has migrated the database. */}}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $postgres }}
          {{- /* Serve on until the Service sends requests only to the others. */}}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          {{- /* With no subPath, since a kubelet never updates such a mount. */}}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tokens, mountPath: /etc/berth/tokens, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- if not $postgres }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- range $kubeconfigs }}
            - {name: {{ include "berth.kubeconfigVolume" . }}, mountPath: /etc/berth/kubeconfigs/{{ . }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, secret: {secretName: {{ $name }}-config}}
        - {name: tokens, secret: {secretName: {{ include "berth.tokens" . | quote }}}}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if not $postgres }}
        - name: data
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
        {{- range $kubeconfigs }}
        - {name: {{ include "berth.kubeconfigVolume" . }}, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
