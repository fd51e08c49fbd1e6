{{- $name := include "fleetpulse.name" . }}
{{- $scheme := include "fleetpulse.scheme" . | upper }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "fleetpulse.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Under the default policy, a pod that never became ready is not replaced by a corrected one.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "fleetpulse.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fleetpulse.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "fleetpulse.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service's variables would begin with FLEETPULSE_, as settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 9840
        runAsGroup: 9840
        fsGroup: 9840
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: fleetpulse
          {{- $repository := required "set image.repository to where you pushed the image that packaging/Containerfile builds" .Values.image.repository }}
          image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --config, /etc/fleetpulse/fleetpulse.toml]
          env:
            # For commands run with `kubectl exec`.
            - name: FLEETPULSE_TOKEN_FILE
              value: /etc/fleetpulse/tokens/read
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 9840 }
          # Nothing is served while a store rebuilds, which gets six hours.
          startupProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 5
            failureThreshold: 4320
          livenessProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/fleetpulse }
            - { name: tmp, mountPath: /tmp }
            - { name: config, mountPath: /etc/fleetpulse/fleetpulse.toml, subPath: fleetpulse.toml, readOnly: true }
            - { name: tokens, mountPath: /etc/fleetpulse/tokens, readOnly: true }
            {{- if .Values.tls.existingSecret }}
            - { name: tls, mountPath: /etc/fleetpulse/tls, readOnly: true }
            {{- end }}
            {{- range $index, $secret := .Values.secrets }}
            - { name: secret-{{ $index }}, mountPath: "/etc/fleetpulse/secrets/{{ $secret }}", readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: config, configMap: { name: {{ $name }} } }
        - { name: tokens, secret: { secretName: {{ include "fleetpulse.tokens" . | quote }} } }
        {{- with .Values.tls.existingSecret }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
        {{- range $index, $secret := .Values.secrets }}
        - { name: secret-{{ $index }}, secret: { secretName: {{ quote $secret }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
