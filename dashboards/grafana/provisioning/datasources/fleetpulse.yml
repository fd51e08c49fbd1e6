# Leave this out if Grafana already has your Prometheus: the dashboards let you pick one.
apiVersion: 1
datasources:
  - name: fleetpulse-prometheus
    uid: fleetpulse-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 15s # The scrape interval, from which Grafana sizes its rates.
