image:
  # Required: where you pushed the image that packaging/Containerfile builds.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The name under which all that is collected is filed.
cluster: ""

kubernetes:
  # Collects from the cluster that the chart is installed in, under a read-only ClusterRole.
  enabled: true

prometheus:
  # Collects GPU samples, Xids and board power from here, such as http://prometheus.monitoring:9090.
  url: ""
  # The metric of boards' power, if it has one.
  powerMetric: ""

# More of fleetpulse.toml, as text: prices, budgets, Kafka, receivers, other collectors.
config: ""

tokens:
  # A Secret with the keys `read` and `write`. If empty, the chart makes one and keeps it through
  # upgrades. Name your own where charts are rendered without the cluster, as by Argo CD.
  existingSecret: ""

tls:
  # A Secret of type kubernetes.io/tls. With one, the port speaks only TLS. The ServiceMonitor
  # needs `ca.crt` in it too, and the certificate to be for SERVICE.NAMESPACE.svc.
  existingSecret: ""

# Secrets that `config` refers to. Each is mounted at /etc/fleetpulse/secrets/NAME/.
secrets: []
# Further variables, as a container's `env`.
env: []

storage:
  size: 20Gi
  # The cluster's default, if empty.
  className: ""

service:
  type: ClusterIP
  port: 9840

# Each is made if the Prometheus Operator's kind is installed. `labels` are those that your
# Prometheus selects by, such as `release: kube-prometheus-stack`.
serviceMonitor:
  enabled: true
  labels: {}
  interval: 15s
prometheusRule:
  enabled: true
  labels: {}

# A ConfigMap for each dashboard, labelled for Grafana's sidecar.
dashboards:
  enabled: true
  labels:
    grafana_dashboard: "1"

resources:
  requests:
    cpu: 500m
    memory: 1Gi
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
