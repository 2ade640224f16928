{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "clockwarden.metadata" (list . .Values.serviceAccount) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
