apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fleetpulse.metadata" (dict "root" .) | nindent 2 }}
data:
  fleetpulse.toml: |
    {{- include "fleetpulse.config" . | nindent 4 }}
{{- if not .Values.tokens.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "fleetpulse.tokens" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "fleetpulse.metadata" (dict "root" . "suffix" "-tokens") | nindent 2 }}
data:
  read: {{ $kept.read | default (randAlphaNum 48 | b64enc) }}
  write: {{ $kept.write | default (randAlphaNum 48 | b64enc) }}
{{- end }}
