{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "clockwarden.metadata" (list . .Values.dashboards) | nindent 2 }}
data:
  {{- range $path, $_ := .Files.Glob "files/*.json" }}
  {{- /* Grafana's sidecar puts every chart's files in one folder. */}}
  clockwarden-{{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
