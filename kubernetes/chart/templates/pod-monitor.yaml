{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "clockwarden.metadata" (list . .Values.podMonitor) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "clockwarden.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      scheme: {{ include "clockwarden.scheme" . }}
      interval: 15s
      scrapeTimeout: 5s
      {{- with .Values.tlsSecret }}
      tlsConfig:
        serverName: {{ include "clockwarden.host" $ }}
        ca: { secret: { name: {{ quote . }}, key: ca.crt } }
      {{- end }}
      {{- with .Values.tokenSecret }}
      authorization: { credentials: { name: {{ quote . }}, key: token } }
      {{- end }}
      relabelings:
        # The rules select this job.
        - { action: replace, targetLabel: job, replacement: clockwarden }
        # A clock belongs to a node, so its series and alerts go on when the pod is replaced.
        - { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name] }
        - { action: labeldrop, regex: pod }
{{- end }}
