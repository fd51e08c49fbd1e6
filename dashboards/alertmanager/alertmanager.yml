# A whole configuration for fleetpulse's notices and Prometheus's alerts. Replace the addresses.
# Mail goes to USER@ and TEAM@ at one domain; a team research/nlp is research-nlp@.
global:
  smtp_smarthost: localhost:25
  smtp_from: fleetpulse@example.com

route:
  receiver: on-call
  group_by: [alertname, cluster]
  routes:
    # Each notice is sent by itself, once, and again when it is resolved.
    - matchers: ['alertname="FleetpulseNotice"']
      group_by: [id]
      group_wait: 5s
      group_interval: 30s
      repeat_interval: 24h
      # A notice that none of these takes, such as one node's, goes to on-call.
      routes:
        - matchers: ['severity="critical"']
          receiver: on-call
          continue: true
        - matchers: ['user=~".+"']
          receiver: user
        - matchers: ['team=~".+"']
          receiver: team

receivers:
  - name: on-call
    email_configs:
      - to: on-call@example.com
        send_resolved: true
        headers:
          Subject: &subject >-
            [{{ .Status }}] {{ or .CommonAnnotations.summary .CommonLabels.alertname }}
  # Names come from jobs, so only what is safe in one address is kept of them.
  - name: user
    email_configs:
      - to: '{{ .CommonLabels.user | reReplaceAll "[^A-Za-z0-9._-]" "-" }}@example.com'
        send_resolved: true
        headers:
          Subject: *subject
  - name: team
    email_configs:
      - to: '{{ .CommonLabels.team | reReplaceAll "[^A-Za-z0-9._-]" "-" }}@example.com'
        send_resolved: true
        headers:
          Subject: *subject
