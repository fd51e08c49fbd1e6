# These need recording.yml. `make docs` writes docs/reference/alerts.md from them.
groups:
  - name: fleetpulse-goodput
    rules:
      - alert: FleetpulseGoodputUnderTarget
        expr: |
          cluster_class:fleetpulse_goodput:ratio24h
          < on (job, class) group_left class:fleetpulse_goodput_target_ratio:max
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Goodput is under its class's target.
          description: >-
            {{ $labels.class }} jobs in {{ $labels.cluster }} had a goodput of
            {{ $value | humanizePercentage }} over the last day.
          action: >-
            Find the largest loss on the goodput dashboard, and its jobs with `fleetpulse report
            --url URL --by job`. `lost` and `recovery` point to interruptions or rare checkpoints,
            `stalled` to hangs, and `startup` to slow starts or crash loops.

      - alert: FleetpulseGoodputUnknown
        expr: |
          cluster_class:fleetpulse_goodput_coverage:ratio24h < 0.5
          and on (job, class) class:fleetpulse_goodput_target_ratio:max
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: A class with a goodput target reports too little to be held to it.
          description: >-
            {{ $labels.class }} jobs in {{ $labels.cluster }} reported progress for only
            {{ $value | humanizePercentage }} of their GPU time over the last day.
          action: >-
            Its goodput describes only the rest. Have its trainers send `job.progress`, or ship
            their logs.

  - name: fleetpulse-reliability
    rules:
      # The top of the 95% interval, so that a run of bad luck does not raise it.
      - alert: FleetpulseMtbiUnderTarget
        expr: |
          cluster:fleetpulse_infrastructure_mtbi_high_gpu_seconds:max7d
          / cluster:fleetpulse_mtbi_target_gpu_seconds:max < 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Infrastructure interrupts jobs more often than its target allows.
          description: >-
            Over 7 days, the infrastructure MTBI of {{ $labels.cluster }} is at best
            {{ $value | humanizePercentage }} of its target.
          action: >-
            This is unlikely to be luck. `/v1/incidents` ranks causes by cost, so start with the
            first. Then look for one type of hardware on the reliability dashboard, and for a few
            bad nodes in `/v1/nodes`.

      # A fault has happened and cannot flap, so waiting would only delay the news.
      - alert: FleetpulseFatalFault
        expr: cluster_category:fleetpulse_fatal_fault_age_seconds:min < 300
        for: 0s
        labels: { severity: warning }
        annotations:
          summary: A node had a fatal fault.
          description: >-
            {{ $labels.cluster }} had a fatal {{ $labels.category }} fault in the last 5 minutes.
          action: >-
            `/v1/nodes` names the node, and `/v1/incidents` the jobs that it stopped. Make sure that
            the node is drained. A large fleet has several a day, which is why this does not page.

      # The counter says when a fault was read. Older ones than a day are history being imported.
      - alert: FleetpulseFaultReadLate
        expr: |
          cluster_category:fleetpulse_fatal_fault_age_seconds:min < 86400
          and cluster_category:fleetpulse_fatal_faults:increase5m > 0
          unless min_over_time(cluster_category:fleetpulse_fatal_fault_age_seconds:min[10m]) < 300
        for: 0s
        labels: { severity: info }
        annotations:
          summary: A fatal fault was read too late to raise its alert.
          description: >-
            A fatal {{ $labels.category }} fault in {{ $labels.cluster }} has only now been read.
            The newest is dated {{ $value | humanizeDuration }} from the present.
          action: >-
            Make sure that its node is drained. If this keeps coming, shorten the log shipper's
            delay, or set the node's clock.

      - alert: FleetpulseLargeJobHung
        expr: cluster:fleetpulse_largest_hung_job_gpus:max >= 256
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A large job holds its GPUs and makes no progress.
          description: A job on {{ $value }} GPUs in {{ $labels.cluster }} has hung.
          action: >-
            `/v1/stragglers` names it. Look for a fault on its nodes, save the ranks' stacks, and
            restart it from its last checkpoint. If the job is in fact training, its progress
            reports have stopped arriving.

      - alert: FleetpulseIdleJobsHoldGpus
        expr: |
          cluster:fleetpulse_idle_job_gpus:max
            > 0.1 * sum without (state) (cluster_state:fleetpulse_gpus_sampled:max)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Idle jobs hold over a tenth of a cluster's GPUs.
          description: Jobs that do no work hold {{ $value }} GPUs in {{ $labels.cluster }}.
          action: >-
            `fleetpulse jobs --state idle` names them. Ask their owners to end them.

      - alert: FleetpulseGpuHoldersUnknown
        expr: |
          sum without (state) (cluster_state:fleetpulse_gpus_sampled:max{state="unattributed"})
            > 0.2 * sum without (state) (cluster_state:fleetpulse_gpus_sampled:max)
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Many GPU samples cannot be joined to a job.
          description: >-
            Nothing says which jobs hold {{ $value }} GPUs in {{ $labels.cluster }}, so idle and
            hung jobs on them go unnoticed.
          action: >-
            Have the exporter label its series with the job or pod, or send `gpu_indices` with each
            job.

      - alert: FleetpulseLemonNode
        expr: cluster:fleetpulse_lemon_nodes_in_service:max > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A node that keeps failing still takes jobs.
          description: >-
            {{ $value }} of the nodes in service in {{ $labels.cluster }} fail far more than their
            exposure explains.
          action: >-
            `/v1/nodes` gives the evidence and a suggested action. Draining the node ends the alert.

      # `unless`, so that an unknown number of spare racks counts as none.
      - alert: FleetpulseSparesExhausted
        expr: |
          cluster:fleetpulse_domains_out_of_spares:max > 0
          unless cluster:fleetpulse_spare_racks:max > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The next failure has no spare to take its place.
          description: >-
            {{ $value }} of the NVLink domains in {{ $labels.cluster }} have no spare GPUs left, and
            no rack is known to be free.
          action: >-
            `/v1/spares` names the racks. Repair their nodes first, or free a rack of small jobs. If
            it keeps coming back, size the spares with `fleetpulse plan spares`.

  - name: fleetpulse-power
    rules:
      - alert: FleetpulseBoardNearLimit
        expr: cluster_board:fleetpulse_switchboard_peak_load:ratio > 0.95
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A switchboard is near its limit.
          description: >-
            {{ $labels.board }} in {{ $labels.cluster }} reached {{ $value | humanizePercentage }}
            of its limit in the last 5 minutes.
          action: >-
            Lower the power cap of the GPUs on that board, or stop placing jobs there. `/v1/power`
            shows whether it was one spike.

      - alert: FleetpulseBoardSilent
        expr: cluster_board:fleetpulse_switchboard_silent:max > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A switchboard's meter is silent.
          description: >-
            {{ $labels.board }} in {{ $labels.cluster }} has no recent reading, so an overload
            would go unseen.
          action: >-
            Check the meter and its collector, and look for its readings in `/v1/rejected`. If the
            board is gone, take it out of the configuration.

      - alert: FleetpulseBoardWithoutLimit
        expr: cluster_board:fleetpulse_switchboard_without_limit:count
        for: 1h
        labels: { severity: info }
        annotations:
          summary: A switchboard's limit is not known.
          description: >-
            {{ $labels.board }} in {{ $labels.cluster }} has readings but no limit, so an overload
            would go unseen.
          action: >-
            Give it a `limit_watts` in the configuration.

      - alert: FleetpulseStrandedPowerHigh
        expr: cluster:fleetpulse_stranded_power_ratio:max7d > 0.1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Uneven load strands much of a cluster's power.
          description: >-
            {{ $value | humanizePercentage }} of the power of {{ $labels.cluster }} was stranded
            over 7 days.
          action: >-
            `fleetpulse plan power` finds the rack moves that free most. First check in `/v1/power`
            that one spike is not the cause.

      # One swing stays in the metric for 5 minutes, so this takes several.
      - alert: FleetpulsePowerSwings
        expr: cluster:fleetpulse_power_swing_ratio:max > 0.3
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A cluster's load keeps swinging.
          description: >-
            The load of {{ $labels.cluster }} swings by up to {{ $value | humanizePercentage }}
            within a minute, and has for 15 minutes.
          action: >-
            Large jobs that checkpoint or crash-loop do this. Find the board on the power dashboard,
            and then its jobs. Set the threshold to what your utility allows.

  - name: fleetpulse-budgets
    rules:
      # A team that was owed little can fall far short by one job's wait.
      - alert: FleetpulseTeamUnderBudget
        expr: |
          cluster_team:fleetpulse_share_received_ratio:max7d < 0.8
          and cluster_team:fleetpulse_share_owed_gpu_seconds:max7d > 500 * 3600
          and on (job, cluster, team) (fleetpulse_budget_weight or fleetpulse_budget_gpu_seconds)
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: A team is getting less than its budget, though it asks for more.
          description: >-
            In 7 days, {{ $labels.team }} received {{ $value | humanizePercentage }} of the GPU time
            that it was owed in {{ $labels.cluster }}.
          action: >-
            `fleetpulse share` shows who received more than they were owed, and who squats.
            `fleetpulse queue` shows which of those jobs may be preempted. If utilisation is low
            instead, the team's jobs may be too large to place. The teams above it often fire with
            it; start from the deepest.

  - name: fleetpulse-predictions
    rules:
      - alert: FleetpulsePredictionDrift
        expr: |
          (
            job:fleetpulse_prediction_interval_coverage_ratio:max < 0.6
            or on (job)
            max by (job) (
              predictor:fleetpulse_prediction_median_error_ratio:max{predictor="model"}
              > on (job)
              0.02 + predictor:fleetpulse_prediction_median_error_ratio:max{predictor="lookup_table"}
            )
          )
          and on (job) job:fleetpulse_prediction_scored_attempts:max >= 50
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Throughput predictions no longer match what jobs achieve.
          description: >-
            Under 60% of recent attempts ran within their 80% interval, or a lookup table predicts
            them better than the model.
          action: >-
            Look for a change that jobs do not describe, such as a new driver or another `unit`.
            Retraining follows by itself, unless the model is pinned.

      - alert: FleetpulseRuntimeDrift
        expr: |
          (
            max by (job) (bound:fleetpulse_runtime_coverage_ratio:max{bound="p90"}) < 0.75
            or
            max by (job) (predictor:fleetpulse_runtime_accuracy_ratio:max{predictor="model"})
            < max by (job) (predictor:fleetpulse_runtime_accuracy_ratio:max{predictor!="model"}) - 0.05
          )
          and on (job) job:fleetpulse_runtime_scored_attempts:max >= 50
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Runtime predictions no longer match how long jobs run.
          description: >-
            Under 75% of recent attempts ended within their P90, or users' limits or the last-two
            rule predict them better than the model.
          action: >-
            Look for new users or workloads, or jobs that have stopped naming theirs. The predictor
            widens its intervals by itself. Meanwhile, backfill advice is less sure.

      - alert: FleetpulseInferenceDrift
        expr: |
          max by (job) (bound:fleetpulse_inference_coverage_ratio:max{bound="p90"}) < 0.75
          and on (job) job:fleetpulse_inference_scored_samples:max >= 50
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Inference is slower than predicted.
          description: Only {{ $value | humanizePercentage }} of recent samples were within their P90.
          action: >-
            Look for a change that samples do not describe, such as another serving engine or
            heavier load. Retraining follows by itself; to keep the two apart, add the difference to
            their `features`.

      - alert: FleetpulseModelStale
        expr: |
          max by (job, instance) (
            fleetpulse_ready
            unless on (job, instance) time() - fleetpulse_model_trained_timestamp_seconds < 7 * 86400
          )
        for: 1h
        labels: { severity: info }
        annotations:
          summary: The throughput model is old, or there is none.
          description: "{{ $labels.instance }} serves no model that was trained in the last 7 days."
          action: >-
            See in `/v1/models` whether one is pinned. Otherwise no job has reported throughput
            lately. A site that has no use for predictions can delete this rule.

      - alert: FleetpulseTrainingFails
        expr: |
          increase(fleetpulse_model_training_failures_total[1h]) > 0
          or increase(fleetpulse_inference_training_failures_total[1h]) > 0
          or increase(fleetpulse_runtime_training_failures_total[1h]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A predictor could not be trained.
          description: A training failed on {{ $labels.instance }} in the last hour.
          action: >-
            The old model goes on serving, and the training is tried again after a minute. The
            daemon's log has the cause.

      - alert: FleetpulseModelPinnedOnSome
        expr: fleetpulse_model_pinned == 1 and on (job) fleetpulse_model_pinned == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A model is pinned on some daemons and not on others.
          description: "{{ $labels.instance }} serves a pinned model, while another retrains freely."
          action: >-
            Routers get different advice from each. Run `fleetpulse models --url U` with
            `--roll-back` or `--pin` on the others too, or with `--unpin` on this one.

  - name: fleetpulse-input
    rules:
      # By Prometheus's clock, since the daemon's may be waiting for the same events. A sound
      # cluster can go days without a fault.
      - alert: FleetpulseFeedStopped
        expr: |
          max by (job, cluster) (
            fleetpulse_feed_stopped and on (job, instance) instance:fleetpulse_ready:topk1
          ) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A cluster's feed has stopped.
          description: >-
            The jobs, polls and meters of {{ $labels.cluster }} all fell silent at once. Until its
            feed is back, hung jobs there go unnoticed.
          action: >-
            Check what carries its events: the shipper, the network, the collector. Meanwhile its
            GPU time is `unreported`, and no job there is called hung. Send the backlog if you have
            it, and the gap closes. For a retired cluster, silence the alert.

      - alert: FleetpulseCollectorDown
        expr: max by (job, collector) (fleetpulse_collector_up) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A collector keeps failing.
          description: >-
            The collector {{ $labels.collector }} cannot read its source, or cannot deliver what it
            reads. Its log and `fleetpulse doctor` say why.
          action: >-
            Its log and `fleetpulse doctor` name the cause. Slurm and Prometheus are caught up once
            it works again. Kubernetes keeps no history, so pods that are deleted meanwhile lose
            their true ends.

      - alert: FleetpulseFeedQuiet
        expr: |
          time() - cluster_feed:fleetpulse_last_event_timestamp_seconds:max{feed!="faults"} > 3600
          or
          time() - cluster_feed:fleetpulse_last_event_timestamp_seconds:max{feed="faults"} > 3 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A feed has gone quiet.
          description: >-
            The newest event on the {{ $labels.feed }} feed of {{ $labels.cluster }} is
            {{ $value | humanizeDuration }} old.
          action: >-
            If `FleetpulseNotReady` fires too, start there. Otherwise check the producer, its clock,
            and `/v1/rejected`. A small cluster may need longer limits. A retired one stays in the
            store, so silence its alerts.

      # Every cluster that is configured or heard of has fault counters.
      - alert: FleetpulseFeedMissing
        expr: |
          (
            label_replace(group by (job, cluster) (fleetpulse_faults_total), "feed", "jobs", "", "")
            or
            label_replace(group by (job, cluster) (fleetpulse_faults_total), "feed", "faults", "", "")
          )
          unless cluster_feed:fleetpulse_last_event_timestamp_seconds:max
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: A cluster has never reported its jobs, or its faults.
          description: >-
            Nothing has ever arrived on the {{ $labels.feed }} feed of {{ $labels.cluster }}, so
            its figures and alerts are incomplete.
          action: >-
            Often two producers spell the cluster differently. Otherwise connect the faults: without
            them, infrastructure MTBI looks better than it is. Sending `sinfo` counts as a fault
            feed here.

      - alert: FleetpulseNoEvents
        expr: |
          group by (job) (fleetpulse_ready)
          unless on (job) cluster_feed:fleetpulse_last_event_timestamp_seconds:max
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: fleetpulse has no events at all.
          description: The daemon runs but has never had an event, so no fleet alert can fire.
          action: >-
            Check `data_dir` and the topics' names. Pipe a sample message into `fleetpulse decode`
            to see what it yields.

      - alert: FleetpulseMessagesRejected
        expr: sum by (job, reason) (increase(fleetpulse_events_rejected_total[15m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A producer keeps sending input that cannot be used.
          description: Input has been rejected as {{ $labels.reason }} for 30 minutes.
          action: >-
            `/v1/rejected` has each message's cause, topic and offset. Fix the producer, and `send`
            the events again.

      # A daemon that was long down finds its loss before the first scrape, which `increase` misses.
      - alert: FleetpulseMessagesLost
        expr: |
          increase(fleetpulse_kafka_messages_lost_total[1h]) > 0
          or (fleetpulse_kafka_messages_lost_total > 0 unless fleetpulse_kafka_messages_lost_total offset 1h)
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Messages in Kafka expired unread, or were corrupt.
          description: "{{ $labels.instance }} missed about {{ $value | humanize }} messages."
          action: >-
            `/v1/rejected` names their offsets. `send` them again from their source, which counts
            nothing twice. Then lengthen the topic's retention, or check the broker's disk.

      - alert: FleetpulseSeriesLimited
        expr: |
          max by (job, label) (fleetpulse_label_values_folded{label=~"cluster|board"}) > 0
          or max by (job) (fleetpulse_series_dropped) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Part of the fleet has no series of its own, so some alerts cannot see it.
          description: >-
            {{ $value }} {{ or $labels.label "series" }} values are past the limit of a scrape.
          action: >-
            Usually a producer puts an id in `cluster` or `board`; `fleetpulse report --url URL --by
            cluster` shows it. Name the real ones in the configuration, and they come first. A fleet
            that is really past the limit needs a daemon for each site.

  - name: fleetpulse-daemon
    rules:
      - alert: FleetpulseDown
        expr: absent(instance:fleetpulse_up:max == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No fleetpulse daemon can be scraped.
          description: Every replica is down or has left the scrape, so no fleet alert can fire.
          action: >-
            No fleet alert can fire meanwhile. Read the daemon's log and start it again. It resumes
            from its last commit.

      - alert: FleetpulseReplicaDown
        expr: instance:fleetpulse_up:max == 0 and on (job) instance:fleetpulse_up:max == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A fleetpulse replica is down.
          description: "{{ $labels.instance }} cannot be scraped. Another replica still serves."
          action: >-
            Start it again before Kafka's retention passes its offsets.

      - alert: FleetpulseNotReady
        expr: fleetpulse_ready == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A fleetpulse daemon is not up to date, or takes no events.
          description: "{{ $labels.instance }} is not ready; its /readyz says why."
          action: >-
            `/readyz` says which. Its figures stand still or are old until then.

      - alert: FleetpulseConsumerLag
        expr: fleetpulse_consumer_lag_messages > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A fleetpulse daemon is behind its topic.
          description: >-
            {{ $labels.instance }} is {{ $value | humanize }} messages behind on {{ $labels.topic }}.
          action: >-
            If the lag is falling, wait. Otherwise look at the daemon's CPU and disk, and on the
            health dashboard for a flood of one type of event.

      # `commit_interval_s` may be up to an hour.
      - alert: FleetpulseStoreStalled
        expr: time() - fleetpulse_last_commit_timestamp_seconds > 3600
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A fleetpulse daemon has stopped writing to its store.
          description: >-
            {{ $labels.instance }} last committed {{ $value | humanizeDuration }} ago.
          action: >-
            Check the disk under `data_dir`, then restart the daemon. What it had not committed is
            read again.

      - alert: FleetpulseReloadFailed
        expr: fleetpulse_config_last_reload_successful == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A fleetpulse daemon refused its new configuration.
          description: "{{ $labels.instance }} goes on with its old settings, and would not restart."
          action: >-
            The log names the file and line. Fix it and reload before anything restarts the daemon,
            which would then not start.

      - alert: FleetpulseCertificateExpiring
        expr: fleetpulse_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The TLS certificate of a fleetpulse daemon expires within a week.
          description: "{{ $labels.instance }} serves a certificate that is about to expire, or has."
          action: >-
            Replace the certificate and key files, and reload.
