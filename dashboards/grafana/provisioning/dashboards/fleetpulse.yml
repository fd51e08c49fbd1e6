apiVersion: 1
providers:
  - name: fleetpulse
    folder: fleetpulse
    type: file
    allowUiUpdates: false
    options:
      path: /var/lib/grafana/dashboards/fleetpulse
