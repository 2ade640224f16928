{{- if and .Values.resourceQuota (hasPrefix "system-" .Values.priorityClassName) }}
# GKE admits a pod of a system class only where a quota names that class. This one limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "clockwarden.metadata" (list . dict) | nindent 2 }}
spec:
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}] }
{{- end }}
