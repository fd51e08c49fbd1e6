apiVersion: v1
kind: Service
metadata:
  {{- include "fleetpulse.metadata" (dict "root" .) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "fleetpulse.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
