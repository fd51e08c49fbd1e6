# Every replica exports the whole fleet, so sums over replicas count it twice, and a maximum
# believes one that is still catching up. These rules read one replica of each job, a ready one if
# there is any, and drop its name, so that a series and its alerts carry on through a failover.
groups:
  - name: fleetpulse-recording
    rules:
      # The only place that names the scrape job.
      - record: instance:fleetpulse_up:max
        expr: max by (job, instance) (up{job="fleetpulse"})

      - record: instance:fleetpulse_ready:topk1
        expr: topk by (job) (1, fleetpulse_ready)

      - record: cluster_class_bucket:fleetpulse_gpu_seconds:sum24h
        expr: |
          sum by (job, cluster, class, bucket) (
            fleetpulse_gpu_seconds{window="24h"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster_class:fleetpulse_goodput:ratio24h
        expr: |
          sum without (bucket) (cluster_class_bucket:fleetpulse_gpu_seconds:sum24h{bucket="productive"})
          /
          (sum without (bucket) (cluster_class_bucket:fleetpulse_gpu_seconds:sum24h{bucket!="unreported"}) > 0)

      - record: cluster_class:fleetpulse_goodput_coverage:ratio24h
        expr: |
          sum without (bucket) (cluster_class_bucket:fleetpulse_gpu_seconds:sum24h{bucket!="unreported"})
          /
          (sum without (bucket) (cluster_class_bucket:fleetpulse_gpu_seconds:sum24h) > 0)

      - record: class:fleetpulse_goodput_target_ratio:max
        expr: |
          max by (job, class) (
            fleetpulse_goodput_target_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_infrastructure_mtbi_high_gpu_seconds:max7d
        expr: |
          max by (job, cluster) (
            fleetpulse_cluster_mtbi_high_gpu_seconds{scope="infrastructure", window="7d"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_mtbi_target_gpu_seconds:max
        expr: |
          max by (job, cluster) (
            fleetpulse_mtbi_target_gpu_seconds
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      # A new cluster's counter may be born above zero, which `increase` alone would miss.
      - record: cluster_category:fleetpulse_fatal_faults:increase5m
        expr: |
          sum by (job, cluster, category) (
            (
              (
                fleetpulse_faults_total{severity="fatal"}
                unless last_over_time(fleetpulse_faults_total{severity="fatal"}[5m] offset 5m)
                and on (job, instance) fleetpulse_ready offset 5m
              )
              or increase(fleetpulse_faults_total{severity="fatal"}[5m])
            )
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      # By the fault's own time and Prometheus's clock. `abs`, since a node's clock may be ahead.
      - record: cluster_category:fleetpulse_fatal_fault_age_seconds:min
        expr: |
          min by (job, cluster, category) (
            abs(time() - fleetpulse_last_fatal_fault_timestamp_seconds)
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_largest_hung_job_gpus:max
        expr: |
          max by (job, cluster) (
            fleetpulse_straggler_largest_job_gpus{trouble="hung"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_idle_job_gpus:max
        expr: |
          max by (job, cluster) (
            fleetpulse_idle_job_gpus and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster_state:fleetpulse_gpus_sampled:max
        expr: |
          max by (job, cluster, state) (
            fleetpulse_gpus_sampled and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_lemon_nodes_in_service:max
        expr: |
          max by (job, cluster) (
            fleetpulse_lemon_nodes_in_service
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_domains_out_of_spares:max
        expr: |
          max by (job, cluster) (
            fleetpulse_domains_without_spares + fleetpulse_domains_without_slice
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_spare_racks:max
        expr: |
          max by (job, cluster) (
            fleetpulse_spare_racks
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      # The daemon's "last 5 minutes" are long past while it reads a backlog.
      - record: instance:fleetpulse_up_to_date:topk1
        expr: |
          instance:fleetpulse_ready:topk1
          unless on (job, instance) time() - fleetpulse_as_of_timestamp_seconds > 300

      - record: cluster_board:fleetpulse_switchboard_peak_load:ratio
        expr: |
          max by (job, cluster, board) (
            fleetpulse_switchboard_peak_power_watts / fleetpulse_switchboard_limit_watts
            and on (job, instance) instance:fleetpulse_up_to_date:topk1
          )

      - record: cluster_board:fleetpulse_switchboard_without_limit:count
        expr: |
          count by (job, cluster, board) (
            fleetpulse_switchboard_power_watts unless fleetpulse_switchboard_limit_watts
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster_board:fleetpulse_switchboard_silent:max
        expr: |
          max by (job, cluster, board) (
            fleetpulse_switchboard_silent
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_stranded_power_ratio:max7d
        expr: |
          max by (job, cluster) (
            fleetpulse_stranded_power_ratio{window="7d"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster:fleetpulse_power_swing_ratio:max
        expr: |
          max by (job, cluster) (
            fleetpulse_cluster_power_swing_ratio
            and on (job, instance) instance:fleetpulse_up_to_date:topk1
          )

      - record: cluster_team:fleetpulse_share_received_ratio:max7d
        expr: |
          max by (job, cluster, team) (
            fleetpulse_share_received_ratio{window="7d"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster_team:fleetpulse_share_owed_gpu_seconds:max7d
        expr: |
          max by (job, cluster, team) (
            fleetpulse_share_owed_gpu_seconds{window="7d"}
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: predictor:fleetpulse_prediction_median_error_ratio:max
        expr: |
          max by (job, predictor) (
            fleetpulse_prediction_median_error_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: job:fleetpulse_prediction_interval_coverage_ratio:max
        expr: |
          max by (job) (
            fleetpulse_prediction_interval_coverage_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: job:fleetpulse_prediction_scored_attempts:max
        expr: |
          max by (job) (
            fleetpulse_prediction_scored_attempts
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: predictor:fleetpulse_runtime_accuracy_ratio:max
        expr: |
          max by (job, predictor) (
            fleetpulse_runtime_accuracy_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: bound:fleetpulse_runtime_coverage_ratio:max
        expr: |
          max by (job, bound) (
            fleetpulse_runtime_coverage_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: job:fleetpulse_runtime_scored_attempts:max
        expr: |
          max by (job) (
            fleetpulse_runtime_scored_attempts
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: bound:fleetpulse_inference_coverage_ratio:max
        expr: |
          max by (job, bound) (
            fleetpulse_inference_coverage_ratio
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: job:fleetpulse_inference_scored_samples:max
        expr: |
          max by (job) (
            fleetpulse_inference_scored_samples
            and on (job, instance) instance:fleetpulse_ready:topk1
          )

      - record: cluster_feed:fleetpulse_last_event_timestamp_seconds:max
        expr: |
          max by (job, cluster, feed) (
            fleetpulse_last_event_timestamp_seconds
            and on (job, instance) instance:fleetpulse_ready:topk1
          )
