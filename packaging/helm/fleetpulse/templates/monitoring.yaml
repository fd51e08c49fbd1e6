{{- if and .Values.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor") }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fleetpulse.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  # The rules expect job="fleetpulse", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "fleetpulse.selector" . | nindent 6 }}
  endpoints:
    - port: http
      scheme: {{ include "fleetpulse.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      # The metrics' own `cluster` and `node` must win over the target's.
      honorLabels: true
      authorization:
        credentials: { name: {{ include "fleetpulse.tokens" . | quote }}, key: read }
      {{- with .Values.tls.existingSecret }}
      tlsConfig:
        serverName: {{ include "fleetpulse.name" $ }}.{{ $.Release.Namespace }}.svc
        ca:
          secret: { name: {{ quote . }}, key: ca.crt }
      {{- end }}
{{- end }}
{{- if and .Values.prometheusRule.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fleetpulse.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- range list "files/recording.yml" "files/alerts.yml" }}
    {{- ($.Files.Get . | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $suffix := base $path | trimSuffix ".json" | printf "-%s" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fleetpulse.metadata" (dict "root" $ "suffix" $suffix "labels" $.Values.dashboards.labels) | nindent 2 }}
data:
  fleetpulse{{ $suffix }}.json: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
