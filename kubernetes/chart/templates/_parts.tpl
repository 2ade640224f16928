{{- define "clockwarden.selector" -}}
app.kubernetes.io/name: clockwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Takes the chart's root, and an object's own labels. Nothing overrides those that select the pods. */}}
{{- define "clockwarden.labels" -}}
{{- $root := first . -}}
{{- $standard := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $selector := include "clockwarden.selector" $root | fromYaml -}}
{{- include "clockwarden.strings" (mergeOverwrite $standard $root.Values.commonLabels (last .) $selector) -}}
{{- end }}

{{- /* --set makes numbers and booleans, which no label or annotation may be. */}}
{{- define "clockwarden.strings" -}}
{{- $strings := dict -}}
{{- range $name, $value := . }}{{ $_ := set $strings $name (toString $value) }}{{ end -}}
{{- toJson $strings -}}
{{- end }}

{{- /* Takes the chart's root, and an object's own name, labels and annotations, if it has any. */}}
{{- define "clockwarden.metadata" -}}
{{- $root := first . -}}
{{- $own := last . -}}
name: {{ $own.name | default $root.Release.Name | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{ include "clockwarden.labels" (list $root ($own.labels | default dict)) }}
annotations: {{ include "clockwarden.strings" (mergeOverwrite dict $root.Values.commonAnnotations ($own.annotations | default dict)) }}
{{- end }}

{{- define "clockwarden.image" -}}
{{- $repository := required "set image.repository to where you pushed the result of: npm run image" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "clockwarden.scheme" }}{{ if .Values.tlsSecret }}https{{ else }}http{{ end }}{{ end }}
{{- define "clockwarden.host" }}{{ .Release.Name }}.{{ .Release.Namespace }}.svc{{ end }}
