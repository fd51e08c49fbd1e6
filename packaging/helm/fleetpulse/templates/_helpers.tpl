{{/* Short enough for the suffixes that a StatefulSet adds to labels, which hold 63 characters. */}}
{{- define "fleetpulse.name" -}}
{{- $name := contains "fleetpulse" .Release.Name | ternary .Release.Name (printf "%s-fleetpulse" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "fleetpulse.selector" -}}
app.kubernetes.io/name: fleetpulse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes `root`, and optionally a `suffix` for the name and further `labels`. */}}
{{- define "fleetpulse.metadata" -}}
name: {{ include "fleetpulse.name" .root }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "fleetpulse.selector" .root | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "fleetpulse.tokens" -}}
{{- .Values.tokens.existingSecret | default (printf "%s-tokens" (include "fleetpulse.name" .)) -}}
{{- end }}

{{- define "fleetpulse.scheme" -}}
{{- empty .Values.tls.existingSecret | ternary "http" "https" -}}
{{- end }}

{{/* A JSON string is also a TOML string, so toJson does the quoting. */}}
{{- define "fleetpulse.config" -}}
data_dir = "/var/lib/fleetpulse/store"
listen = "0.0.0.0:9840"
read_token_file = "tokens/read"
write_token_file = "tokens/write"
{{- if .Values.tls.existingSecret }}
tls_certificate_file = "tls/tls.crt"
tls_key_file = "tls/tls.key"
{{- end }}
{{ .Values.config }}
{{- if .Values.kubernetes.enabled }}

[[collect]]
type = "kubernetes"
{{- with .Values.cluster }}
cluster = {{ toString . | toJson }}
{{- end }}
{{- end }}
{{- if .Values.prometheus.url }}

[[collect]]
type = "prometheus"
url = {{ toJson .Values.prometheus.url }}
{{- with .Values.prometheus.powerMetric }}
power.metric = {{ toJson . }}
{{- end }}
{{- with .Values.cluster }}
cluster = {{ toString . | toJson }}
{{- end }}
{{- end }}
{{- end }}
