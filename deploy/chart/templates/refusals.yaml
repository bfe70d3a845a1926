{{- /* What values.schema.json can't say, or not with a remedy. */ -}}
{{- $config := .Values.config }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.database.existingSecret) }}
{{- fail (printf "replicas is %d, and SQLite serves only one. Set database.existingSecret to a Secret with a PostgreSQL URL, or set replicas to 1." (int .Values.replicas)) }}
{{- end }}
{{- if $config.database }}
{{- fail "config.database would put the database's password in the values. Put the URL in a Secret, and name it in database.existingSecret." }}
{{- end }}
{{- if $config.tls }}
{{- fail "config.tls names files that the pod does not have. Name a kubernetes.io/tls Secret in tls.existingSecret." }}
{{- end }}
{{- if and $config.instanceTypes (or .Values.instanceTypes (not (isAbs (toString $config.instanceTypes)))) }}
{{- fail "config.instanceTypes names a file that the pod does not have. Remove it and use --set-file instanceTypes=FILE, or give only the absolute path of a file in extraVolumes." }}
{{- end }}
{{- if hasPrefix "http" ($config.bundleStore | default "") }}
{{- fail "config.bundleStore is a server's URL, which the chart sets itself. Remove it, and use bundles.enabled and bundles.port." }}
{{- end }}
{{- if and (include "berth.servesBundles" .) (eq (int .Values.bundles.port) (int .Values.service.port)) }}
{{- fail "bundles.port and service.port are the same. Change one." }}
{{- end }}
{{- if and .Values.ui.enabled (or (eq (int .Values.ui.port) (int .Values.service.port)) (and (include "berth.servesBundles" .) (eq (int .Values.ui.port) (int .Values.bundles.port)))) }}
{{- fail "ui.port is the same as service.port or bundles.port. Change one." }}
{{- end }}
{{- if and (has .Release.Namespace (include "berth.jobNamespaces" . | fromJsonArray)) (not .Values.jobNamespaces.allowReleaseNamespace) }}
{{- $token := ternary "the admin's token" "the token of Berth's account" (empty (.Values.accountsOnly).cluster) }}
{{- fail (printf "Jobs would run in %s, where any of them could mount %s. Install Berth in a namespace of its own, or set jobNamespaces.allowReleaseNamespace." .Release.Namespace $token) }}
{{- end }}
