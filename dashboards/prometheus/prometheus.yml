# A whole configuration for one daemon. For replicas, add their addresses to the same job.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - recording.yml
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: fleetpulse
    static_configs:
      - targets: ["127.0.0.1:9840"]
