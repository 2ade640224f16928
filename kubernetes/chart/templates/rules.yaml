{{- with .Values.rules }}
{{- if .enabled }}
{{- $settings := . }}
{{- $text := $.Files.Get "files/rules.yml" }}
{{- range $name := concat .disabled (keys .for) }}
{{- if not (contains (printf "- alert: %s\n" $name) $text) }}{{ fail (printf "rules: no alert is named %s" $name) }}{{ end }}
{{- end }}
{{- range $name, $seconds := .thresholds }}
{{- $mark := printf " # threshold: %s" $name }}
{{- $text = regexReplaceAllLiteral (printf "[0-9.]+%s" $mark) $text (printf "%v%s" $seconds $mark) }}
{{- end }}
{{- $rules := fromYaml $text }}
{{- range $group := $rules.groups }}
{{- range $rule := .rules }}
{{- if has .alert $settings.disabled }}
{{- $_ := set $group "rules" (without $group.rules $rule) }}
{{- else if .alert }}
{{- with get $settings.for .alert }}{{ $_ := set $rule "for" . }}{{ end }}
{{- with $settings.runbookUrl }}{{ $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "clockwarden.metadata" (list $ .) | nindent 2 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- end }}
