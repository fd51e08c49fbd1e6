# For `promtool test rules`. Samples are 5 minutes apart. Each case checks a time when all is sound
# and nothing fires, and then exactly what fires once it is not.
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 5m
group_eval_order:
  - fleetpulse-recording
  - fleetpulse-goodput
  - fleetpulse-reliability
  - fleetpulse-power
  - fleetpulse-budgets
  - fleetpulse-predictions
  - fleetpulse-input
  - fleetpulse-daemon

tests:
  - name: goodput is held to its own class, over reported time
    interval: 5m
    input_series:
      - &ready
        series: fleetpulse_ready{job="fleetpulse", instance="a"}
        values: 1x1000
      - series: fleetpulse_goodput_target_ratio{job="fleetpulse", instance="a", class="pretraining"}
        values: 0.9x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="pretraining", bucket="productive", window="24h"}
        values: 95x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="pretraining", bucket="lost", window="24h"}
        values: 5x24 20x30
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="pretraining", bucket="unreported", window="24h"}
        values: 50x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="rl", bucket="productive", window="24h"}
        values: 1x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="rl", bucket="lost", window="24h"}
        values: 99x60
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseGoodputUnderTarget, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (cluster, class) (ALERTS{alertname="FleetpulseGoodputUnderTarget", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", class="pretraining"}', value: 1 }

  - name: a class that stops reporting does not pass for sound
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_goodput_target_ratio{job="fleetpulse", instance="a", class="pretraining"}
        values: 0.9x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="pretraining", bucket="productive", window="24h"}
        values: 95x24 0x30
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="pretraining", bucket="unreported", window="24h"}
        values: 5x24 100x30
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="rl", bucket="productive", window="24h"}
        values: 0x60
      - series: fleetpulse_gpu_seconds{job="fleetpulse", instance="a", cluster="east", class="rl", bucket="unreported", window="24h"}
        values: 99x60
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseGoodputUnknown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (class) (ALERTS{alertname="FleetpulseGoodputUnknown", alertstate="firing"})
        exp_samples:
          - { labels: '{class="pretraining"}', value: 1 }

  - name: MTBI must be under target beyond chance
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_mtbi_target_gpu_seconds{job="fleetpulse", instance="a", cluster="east"}
        values: 100x60
      - series: fleetpulse_cluster_mtbi_gpu_seconds{job="fleetpulse", instance="a", cluster="east", scope="infrastructure", window="7d"}
        values: 60x60
      - series: fleetpulse_cluster_mtbi_high_gpu_seconds{job="fleetpulse", instance="a", cluster="east", scope="infrastructure", window="7d"}
        values: 140x24 90x30
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseMtbiUnderTarget, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseMtbiUnderTarget", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: two replicas raise one alert, and a warning or a restart none
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_ready{job="fleetpulse", instance="b"}
        values: 1x9
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="east", category="pcie", severity="fatal"}
        values: 3 3 3 0 0 1
      - series: fleetpulse_faults_total{job="fleetpulse", instance="b", cluster="east", category="pcie", severity="fatal"}
        values: 7 7 7 7 7 8
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", category="pcie"}
        values: _x5 1440
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="b", cluster="east", category="pcie"}
        values: _x5 1440
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="east", category="memory", severity="warning"}
        values: 0+1x5
    alert_rule_test:
      - { eval_time: 15m, alertname: FleetpulseFatalFault, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 25m
        expr: count by (cluster, category) (ALERTS{alertname="FleetpulseFatalFault", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", category="pcie"}', value: 1 }

  - name: a new cluster's first fault counts, but not those from before Prometheus began
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="east", category="pcie", severity="fatal"}
        values: 4x5
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", category="pcie"}
        values: -3000x5
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="west", category="pcie", severity="fatal"}
        values: _ _ _ 1 1
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="west", category="pcie"}
        values: _ _ _ 840 840
    alert_rule_test:
      - { eval_time: 0m, alertname: FleetpulseFatalFault, exp_alerts: [] }
      - { eval_time: 0m, alertname: FleetpulseFaultReadLate, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 15m
        expr: count by (cluster) (ALERTS{alertname="FleetpulseFatalFault", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="west"}', value: 1 }

  - name: a fault that is read 50 minutes late is called late, and a prompt or imported one is not
    interval: 1m
    input_series:
      - series: fleetpulse_ready{job="fleetpulse", instance="a"}
        values: 1x30
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="late", category="pcie", severity="fatal"}
        values: 0x9 1x20
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="late", category="pcie"}
        values: _x10 -2400x20
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="prompt", category="pcie", severity="fatal"}
        values: 0x9 1x20
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="prompt", category="pcie"}
        values: _x10 480x20
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="imported", category="pcie", severity="fatal"}
        values: 0x9 1x20
      - series: fleetpulse_last_fatal_fault_timestamp_seconds{job="fleetpulse", instance="a", cluster="imported", category="pcie"}
        values: _x10 -900000x20
    alert_rule_test:
      - { eval_time: 15m, alertname: FleetpulseFatalFault, exp_alerts: [] }
      - { eval_time: 20m, alertname: FleetpulseFaultReadLate, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 20m
        expr: count by (cluster) (last_over_time(ALERTS{alertname="FleetpulseFatalFault", alertstate="firing"}[20m]))
        exp_samples:
          - { labels: '{cluster="prompt"}', value: 1 }
      - eval_time: 20m
        expr: count by (cluster) (last_over_time(ALERTS{alertname="FleetpulseFaultReadLate", alertstate="firing"}[20m]))
        exp_samples:
          - { labels: '{cluster="late"}', value: 1 }

  - name: an overload in a backlog pages nobody
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_as_of_timestamp_seconds{job="fleetpulse", instance="a"}
        values: -9000+600x6
      - series: fleetpulse_switchboard_peak_power_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 990x6
      - series: fleetpulse_switchboard_limit_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 1000x6
      - series: fleetpulse_cluster_power_swing_ratio{job="fleetpulse", instance="a", cluster="east"}
        values: 0.5x6
    alert_rule_test:
      - { eval_time: 25m, alertname: FleetpulseBoardNearLimit, exp_alerts: [] }
      - { eval_time: 25m, alertname: FleetpulsePowerSwings, exp_alerts: [] }
    promql_expr_test:
      - { eval_time: 25m, expr: "instance:fleetpulse_up_to_date:topk1", exp_samples: [] }

  - name: a small hung job or a large slow one wakes nobody
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_straggler_largest_job_gpus{job="fleetpulse", instance="a", cluster="east", trouble="hung"}
        values: 8x6 1024x6
      - series: fleetpulse_straggler_largest_job_gpus{job="fleetpulse", instance="a", cluster="west", trouble="slow"}
        values: 4096x12
    alert_rule_test:
      - { eval_time: 30m, alertname: FleetpulseLargeJobHung, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 50m
        expr: count by (cluster) (ALERTS{alertname="FleetpulseLargeJobHung", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: idle jobs and unknown holders matter in proportion to the cluster
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_gpus_sampled{job="fleetpulse", instance="a", cluster="east", state="busy"}
        values: 900x16 700x20
      - series: fleetpulse_gpus_sampled{job="fleetpulse", instance="a", cluster="east", state="unattributed"}
        values: 100x16 300x20
      - series: fleetpulse_idle_job_gpus{job="fleetpulse", instance="a", cluster="east"}
        values: 64x16 128x20
    alert_rule_test:
      - { eval_time: 80m, alertname: FleetpulseIdleJobsHoldGpus, exp_alerts: [] }
      - { eval_time: 80m, alertname: FleetpulseGpuHoldersUnknown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 3h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseIdleJobsHoldGpus", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }
      - eval_time: 3h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseGpuHoldersUnknown", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: a replica that is catching up is not believed, and a failover keeps the alert
    interval: 5m
    input_series:
      - series: fleetpulse_ready{job="fleetpulse", instance="a"}
        values: 0x6 1x2 stale
      - series: fleetpulse_ready{job="fleetpulse", instance="b"}
        values: 1x6 0x2 1x3
      - series: fleetpulse_straggler_largest_job_gpus{job="fleetpulse", instance="a", cluster="east", trouble="hung"}
        values: 1024x9 stale
      - series: fleetpulse_straggler_largest_job_gpus{job="fleetpulse", instance="b", cluster="east", trouble="hung"}
        values: 0x9 1024x3
    alert_rule_test:
      - { eval_time: 30m, alertname: FleetpulseLargeJobHung, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 50m
        expr: count by (cluster) (ALERTS{alertname="FleetpulseLargeJobHung", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: a lemon matters while it is in service
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_lemon_nodes{job="fleetpulse", instance="a", cluster="east"}
        values: 1x24
      - series: fleetpulse_lemon_nodes_in_service{job="fleetpulse", instance="a", cluster="east"}
        values: 0x12 1x12
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseLemonNode, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseLemonNode", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: spares are exhausted once no rack is free, or none is known to be
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_domains_without_spares{job="fleetpulse", instance="a", cluster="east"}
        values: 1x12
      - series: fleetpulse_domains_without_slice{job="fleetpulse", instance="a", cluster="east"}
        values: 0x12
      - series: fleetpulse_spare_racks{job="fleetpulse", instance="a", cluster="east"}
        values: 1x6 0x6
      - series: fleetpulse_domains_without_spares{job="fleetpulse", instance="a", cluster="west"}
        values: 0x12
      - series: fleetpulse_domains_without_slice{job="fleetpulse", instance="a", cluster="west"}
        values: 0x6 1x6
    alert_rule_test:
      - { eval_time: 30m, alertname: FleetpulseSparesExhausted, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 1h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseSparesExhausted", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }
          - { labels: '{cluster="west"}', value: 1 }

  - name: a spike between scrapes counts
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_switchboard_limit_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 100x9
      - series: fleetpulse_switchboard_power_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 80x9
      - series: fleetpulse_switchboard_peak_power_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 94x4 97x4
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulseBoardNearLimit, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 30m
        expr: count by (cluster, board) (ALERTS{alertname="FleetpulseBoardNearLimit", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", board="msb-1"}', value: 1 }

  - name: a meter falls silent
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_switchboard_silent{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 0x4 1x4
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulseBoardSilent, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 30m
        expr: count by (cluster, board) (ALERTS{alertname="FleetpulseBoardSilent", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", board="msb-1"}', value: 1 }

  - name: a board loses its limit
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_switchboard_power_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 80x60
      - series: fleetpulse_switchboard_limit_watts{job="fleetpulse", instance="a", cluster="east", board="msb-1"}
        values: 100x24 stale
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseBoardWithoutLimit, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (cluster, board) (ALERTS{alertname="FleetpulseBoardWithoutLimit", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", board="msb-1"}', value: 1 }

  - name: stranded power counts over 7 days, not while a board idles
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_stranded_power_ratio{job="fleetpulse", instance="a", cluster="east", window="now"}
        values: 0.4x60
      - series: fleetpulse_stranded_power_ratio{job="fleetpulse", instance="a", cluster="east", window="7d"}
        values: 0.04x24 0.12x30
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseStrandedPowerHigh, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (cluster) (ALERTS{alertname="FleetpulseStrandedPowerHigh", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: one swing is not enough
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_cluster_power_swing_ratio{job="fleetpulse", instance="a", cluster="east"}
        values: 0.1x2 0.5x1 0.1x2 0.5x5
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulsePowerSwings, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 1h
        expr: count by (cluster) (ALERTS{alertname="FleetpulsePowerSwings", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: a team with a budget falls short of much that it was owed
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_share_received_ratio{job="fleetpulse", instance="a", cluster="east", team="weighted", window="7d"}
        values: 0.9x90 0.5x100
      - series: fleetpulse_share_owed_gpu_seconds{job="fleetpulse", instance="a", cluster="east", team="weighted", window="7d"}
        values: 3600000x200
      - series: fleetpulse_budget_weight{job="fleetpulse", instance="a", cluster="east", team="weighted"}
        values: 2x200
      - series: fleetpulse_share_received_ratio{job="fleetpulse", instance="a", cluster="east", team="capped", window="7d"}
        values: 0.9x90 0.5x100
      - series: fleetpulse_share_owed_gpu_seconds{job="fleetpulse", instance="a", cluster="east", team="capped", window="7d"}
        values: 3600000x200
      - series: fleetpulse_budget_gpu_seconds{job="fleetpulse", instance="a", cluster="east", team="capped"}
        values: 2x200
      - series: fleetpulse_share_received_ratio{job="fleetpulse", instance="a", cluster="east", team="small", window="7d"}
        values: 0.1x200
      - series: fleetpulse_share_owed_gpu_seconds{job="fleetpulse", instance="a", cluster="east", team="small", window="7d"}
        values: 36000x200
      - series: fleetpulse_budget_weight{job="fleetpulse", instance="a", cluster="east", team="small"}
        values: 2x200
      - series: fleetpulse_share_received_ratio{job="fleetpulse", instance="a", cluster="east", team="(default)", window="7d"}
        values: 0.1x200
      - series: fleetpulse_share_owed_gpu_seconds{job="fleetpulse", instance="a", cluster="east", team="(default)", window="7d"}
        values: 3600000x200
    alert_rule_test:
      - { eval_time: 7h, alertname: FleetpulseTeamUnderBudget, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 15h
        expr: count by (team) (ALERTS{alertname="FleetpulseTeamUnderBudget", alertstate="firing"})
        exp_samples:
          - { labels: '{team="capped"}', value: 1 }
          - { labels: '{team="weighted"}', value: 1 }

  - name: the model falls behind the lookup table
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_prediction_scored_attempts{job="fleetpulse", instance="a"}
        values: 500x60
      - series: fleetpulse_prediction_interval_coverage_ratio{job="fleetpulse", instance="a"}
        values: 0.8x60
      - series: fleetpulse_prediction_median_error_ratio{job="fleetpulse", instance="a", predictor="lookup_table"}
        values: 0.1x60
      - series: fleetpulse_prediction_median_error_ratio{job="fleetpulse", instance="a", predictor="model"}
        values: 0.11x24 0.2x30
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulsePredictionDrift, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (job) (ALERTS{alertname="FleetpulsePredictionDrift", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: intervals miss, once enough attempts say so
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_prediction_scored_attempts{job="fleetpulse", instance="a"}
        values: 10x24 500x30
      - series: fleetpulse_prediction_interval_coverage_ratio{job="fleetpulse", instance="a"}
        values: 0.4x60
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulsePredictionDrift, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (job) (ALERTS{alertname="FleetpulsePredictionDrift", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: users' limits overtake the runtime model
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_runtime_scored_attempts{job="fleetpulse", instance="a"}
        values: 500x60
      - series: fleetpulse_runtime_coverage_ratio{job="fleetpulse", instance="a", bound="p90"}
        values: 0.9x60
      - series: fleetpulse_runtime_accuracy_ratio{job="fleetpulse", instance="a", predictor="model"}
        values: 0.6x60
      - series: fleetpulse_runtime_accuracy_ratio{job="fleetpulse", instance="a", predictor="last_two"}
        values: 0.62x60
      - series: fleetpulse_runtime_accuracy_ratio{job="fleetpulse", instance="a", predictor="user_limit"}
        values: 0.4x24 0.7x30
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseRuntimeDrift, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (job) (ALERTS{alertname="FleetpulseRuntimeDrift", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: jobs outlast their P90, once enough attempts say so
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_runtime_scored_attempts{job="fleetpulse", instance="a"}
        values: 10x24 500x30
      - series: fleetpulse_runtime_coverage_ratio{job="fleetpulse", instance="a", bound="p90"}
        values: 0.6x60
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseRuntimeDrift, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (job) (ALERTS{alertname="FleetpulseRuntimeDrift", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: latencies pass their P90, once enough samples say so
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_inference_scored_samples{job="fleetpulse", instance="a"}
        values: 10x24 500x30
      - series: fleetpulse_inference_coverage_ratio{job="fleetpulse", instance="a", bound="p90"}
        values: 0.6x60
      - series: fleetpulse_inference_coverage_ratio{job="fleetpulse", instance="a", bound="p99"}
        values: 0.99x60
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseInferenceDrift, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (job) (ALERTS{alertname="FleetpulseInferenceDrift", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: a model grows old, or is missing
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_model_trained_timestamp_seconds{job="fleetpulse", instance="a"}
        values: "-597300x60"
      - series: fleetpulse_ready{job="fleetpulse", instance="b"}
        values: 1x60
      - series: fleetpulse_model_trained_timestamp_seconds{job="fleetpulse", instance="b"}
        values: 0x24 stale
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseModelStale, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (instance) (ALERTS{alertname="FleetpulseModelStale", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }
          - { labels: '{instance="b"}', value: 1 }

  - name: a training fails
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_model_training_failures_total{job="fleetpulse", instance="a"}
        values: 2x12 3x12
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseTrainingFails, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 90m
        expr: count by (instance) (ALERTS{alertname="FleetpulseTrainingFails", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: a training of the inference model fails
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_inference_training_failures_total{job="fleetpulse", instance="a"}
        values: 0x12 1x12
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseTrainingFails, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 90m
        expr: count by (instance) (ALERTS{alertname="FleetpulseTrainingFails", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: one cluster's feed stops and comes back
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_feed_stopped{job="fleetpulse", instance="a", cluster="east"}
        values: 0x11 1x11 0x12
      - series: fleetpulse_feed_stopped{job="fleetpulse", instance="a", cluster="west"}
        values: 0x36
    alert_rule_test:
      - { eval_time: 62m, alertname: FleetpulseFeedStopped, exp_alerts: [] }
      - { eval_time: 130m, alertname: FleetpulseFeedStopped, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 75m
        expr: count by (cluster) (ALERTS{alertname="FleetpulseFeedStopped", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east"}', value: 1 }

  - name: a collector may fail for a few minutes
    interval: 5m
    input_series:
      - series: fleetpulse_collector_up{job="fleetpulse", instance="a", collector="slurm", type="slurm"}
        values: 1 0 0 1 0x8
    alert_rule_test:
      - { eval_time: 14m, alertname: FleetpulseCollectorDown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 45m
        expr: count by (collector) (ALERTS{alertname="FleetpulseCollectorDown", alertstate="firing"})
        exp_samples:
          - { labels: '{collector="slurm"}', value: 1 }

  - name: jobs may be quiet for an hour
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="jobs"}
        values: 0+300x24 7200x24
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="faults"}
        values: 0x50
    alert_rule_test:
      - { eval_time: 170m, alertname: FleetpulseFeedQuiet, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (cluster, feed) (ALERTS{alertname="FleetpulseFeedQuiet", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", feed="jobs"}', value: 1 }

  - name: faults may be quiet for three days
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="faults"}
        values: "-252000x50"
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseFeedQuiet, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 3h
        expr: count by (cluster, feed) (ALERTS{alertname="FleetpulseFeedQuiet", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="east", feed="faults"}', value: 1 }

  - name: a new cluster has jobs but no fault feed
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="east", category="pcie", severity="fatal"}
        values: 0x200
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="jobs"}
        values: 0x200
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="faults"}
        values: 0x200
      - series: fleetpulse_faults_total{job="fleetpulse", instance="a", cluster="west", category="pcie", severity="fatal"}
        values: _x84 0x100
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="west", feed="jobs"}
        values: _x84 0x100
    alert_rule_test:
      - { eval_time: 7h, alertname: FleetpulseFeedMissing, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 14h
        expr: count by (cluster, feed) (ALERTS{alertname="FleetpulseFeedMissing", alertstate="firing"})
        exp_samples:
          - { labels: '{cluster="west", feed="faults"}', value: 1 }

  - name: the daemon comes back with an empty store
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_last_event_timestamp_seconds{job="fleetpulse", instance="a", cluster="east", feed="jobs"}
        values: 0x12 stale
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseNoEvents, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (job) (ALERTS{alertname="FleetpulseNoEvents", alertstate="firing"})
        exp_samples:
          - { labels: '{job="fleetpulse"}', value: 1 }

  - name: one bad message is not enough
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_events_rejected_total{job="fleetpulse", instance="a", reason="malformed"}
        values: 0 1x11 2+1x12
    alert_rule_test:
      - { eval_time: 35m, alertname: FleetpulseMessagesRejected, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (reason) (ALERTS{alertname="FleetpulseMessagesRejected", alertstate="firing"})
        exp_samples:
          - { labels: '{reason="malformed"}', value: 1 }

  - name: retention overtakes the daemon
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_kafka_messages_lost_total{job="fleetpulse", instance="a"}
        values: 0x6 900x6
    alert_rule_test:
      - { eval_time: 30m, alertname: FleetpulseMessagesLost, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 45m
        expr: count by (instance) (ALERTS{alertname="FleetpulseMessagesLost", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: a loss that was found before the first scrape is told, for an hour
    interval: 5m
    input_series:
      - series: fleetpulse_kafka_messages_lost_total{job="fleetpulse", instance="a"}
        values: _x24 900x24
    alert_rule_test:
      - { eval_time: 200m, alertname: FleetpulseMessagesLost, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 135m
        expr: count by (instance) (ALERTS{alertname="FleetpulseMessagesLost", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: folded classes are harmless, but folded boards and dropped series are not
    interval: 5m
    input_series:
      - *ready
      - series: fleetpulse_label_values_folded{job="fleetpulse", instance="a", label="class"}
        values: 9x60
      - series: fleetpulse_label_values_folded{job="fleetpulse", instance="a", label="board"}
        values: 0x24 3x30
      - series: fleetpulse_series_dropped{job="fleetpulse", instance="a"}
        values: 0x24 40x30
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseSeriesLimited, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (label) (ALERTS{alertname="FleetpulseSeriesLimited", alertstate="firing"})
        exp_samples:
          - { labels: '{label="board"}', value: 1 }
          - { labels: '{}', value: 1 }

  - name: the last replica goes down
    interval: 5m
    input_series:
      - series: up{job="fleetpulse", instance="a"}
        values: 0x9
      - series: up{job="fleetpulse", instance="b"}
        values: 1x4 0x4
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulseDown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 35m
        expr: count(ALERTS{alertname="FleetpulseDown", alertstate="firing"})
        exp_samples:
          - { labels: '{}', value: 1 }

  - name: the daemon leaves the scrape
    interval: 5m
    input_series:
      - series: up{job="fleetpulse", instance="a"}
        values: 1x4 stale
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulseDown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 35m
        expr: count(ALERTS{alertname="FleetpulseDown", alertstate="firing"})
        exp_samples:
          - { labels: '{}', value: 1 }

  - name: one replica of two goes down
    interval: 5m
    input_series:
      - series: up{job="fleetpulse", instance="a"}
        values: 1x9
      - series: up{job="fleetpulse", instance="b"}
        values: 1x4 0x4
    alert_rule_test:
      - { eval_time: 20m, alertname: FleetpulseReplicaDown, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 40m
        expr: count by (instance) (ALERTS{alertname="FleetpulseReplicaDown", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="b"}', value: 1 }

  - name: a short catch-up is not enough
    interval: 5m
    input_series:
      - series: fleetpulse_ready{job="fleetpulse", instance="a"}
        values: 0x1 1x3 0x6
    alert_rule_test:
      - { eval_time: 5m, alertname: FleetpulseNotReady, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 50m
        expr: count by (instance) (ALERTS{alertname="FleetpulseNotReady", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: lag builds up
    interval: 5m
    input_series:
      - series: fleetpulse_consumer_lag_messages{job="fleetpulse", instance="a", topic="job-attempts"}
        values: 200x6 50000x6
    alert_rule_test:
      - { eval_time: 30m, alertname: FleetpulseConsumerLag, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 55m
        expr: count by (topic) (ALERTS{alertname="FleetpulseConsumerLag", alertstate="firing"})
        exp_samples:
          - { labels: '{topic="job-attempts"}', value: 1 }

  - name: commits stop
    interval: 5m
    input_series:
      - series: fleetpulse_last_commit_timestamp_seconds{job="fleetpulse", instance="a"}
        values: 0+300x24 7200x24
    alert_rule_test:
      - { eval_time: 2h, alertname: FleetpulseStoreStalled, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 4h
        expr: count by (instance) (ALERTS{alertname="FleetpulseStoreStalled", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: a model is pinned on both replicas, and then on one
    interval: 5m
    input_series:
      - series: fleetpulse_model_pinned{job="fleetpulse", instance="a"}
        values: 1x24
      - series: fleetpulse_model_pinned{job="fleetpulse", instance="b"}
        values: 1x12 0x12
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseModelPinnedOnSome, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (instance) (ALERTS{alertname="FleetpulseModelPinnedOnSome", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: a reload fails
    interval: 5m
    input_series:
      - series: fleetpulse_config_last_reload_successful{job="fleetpulse", instance="a"}
        values: 1x12 0x12
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseReloadFailed, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (instance) (ALERTS{alertname="FleetpulseReloadFailed", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }

  - name: a certificate comes within a week of its end
    interval: 5m
    input_series:
      - series: fleetpulse_tls_certificate_expiry_timestamp_seconds{job="fleetpulse", instance="a"}
        values: 609000x24
    alert_rule_test:
      - { eval_time: 1h, alertname: FleetpulseCertificateExpiring, exp_alerts: [] }
    promql_expr_test:
      - eval_time: 2h
        expr: count by (instance) (ALERTS{alertname="FleetpulseCertificateExpiring", alertstate="firing"})
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }
