# Run with: promtool test rules rules_test.yaml
# Each rule is quiet at first, and fires once its trouble has lasted. The source "news" is healthy.
rule_files: [rules.yaml]

tests:
  - interval: 1m
    input_series:
      - {series: 'heed_scheduler_leading', values: 0x40}
    alert_rule_test:
      - {alertname: HeedNoLeader, eval_time: 1m}
      - alertname: HeedNoLeader
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No scheduler leads, so nothing is fetched."
              description: "Check that a scheduler runs and reaches Redis and the store; its log says why it does not lead."

  - interval: 1m
    input_series:
      - {series: 'heed_stalled{code="store_full"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedStalled, eval_time: 4m}
      - alertname: HeedStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, code: store_full}
            exp_annotations:
              summary: "The fleet has work and can fetch nothing: store_full."
              description: "Start a worker, or make room in the store."

  - interval: 1m
    input_series:
      - {series: 'heed_config_refused', values: 1x40}
    alert_rule_test:
      - {alertname: HeedConfigRefused, eval_time: 4m}
      - alertname: HeedConfigRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The latest config was refused, and an older one is in force."
              description: "The scheduler's log names the line."

  - interval: 1m
    input_series:
      - {series: 'heed_slots_wanted', values: 300x40}
      - {series: 'heed_slots', values: 256x40}
    alert_rule_test:
      - {alertname: HeedShortOfSlots, eval_time: 29m}
      - alertname: HeedShortOfSlots
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: "The fleet could use more slots than its workers have."
              description: "Add workers, or raise --slots."

  - interval: 1m
    input_series:
      - {series: 'heed_jobs_at_risk', values: 1x40}
    alert_rule_test:
      - {alertname: HeedDeadlineAtRisk, eval_time: 9m}
      - alertname: HeedDeadlineAtRisk
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A job is forecast to pass its deadline."
              description: "heed status JOB says what it waits for."

  - interval: 1m
    input_series:
      - {series: 'heed_alerts_pending', values: 2x40}
    alert_rule_test:
      - {alertname: HeedAlertsUndelivered, eval_time: 9m}
      - alertname: HeedAlertsUndelivered
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The webhook is not taking alerts."
              description: "Check alerts.webhook; the scheduler's log has the hook's answer."

  - interval: 1m
    input_series:
      - {series: 'heed_spans_lost_total', values: 0+60x40}
      - {series: 'heed_trace_events_dropped_total', values: 0x40}
    alert_rule_test:
      - {alertname: HeedTracesLost, eval_time: 14m}
      - alertname: HeedTracesLost
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: "Traces are being lost."
              description: "Check the collector, or sample with OTEL_TRACES_SAMPLER."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="circuit_open"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedCircuitOpen, eval_time: 9m}
      - alertname: HeedCircuitOpen
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop is failing, and its circuit is open."
              description: "heed goes on by itself once the source is back."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="blocked"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedBlocked, eval_time: 0m}
      - alertname: HeedBlocked
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, source: shop}
            exp_annotations:
              summary: "shop is blocking requests."
              description: "Lower its volume, or look at its credentials and headers."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="throttled"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedThrottled, eval_time: 14m}
      - alertname: HeedThrottled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop is keeping requests waiting."
              description: "Lower its max_rate, or ask for a larger quota."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="robots_unavailable"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedRobotsUnavailable, eval_time: 9m}
      - alertname: HeedRobotsUnavailable
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop does not give its robots.txt, so nothing is fetched from it."
              description: "Check that the site is up."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="_other",kind="job_damaged"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedJobDamaged, eval_time: 0m}
      - alertname: HeedJobDamaged
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The store has lost part of a job."
              description: "heed jobs names the job, and heed status the object to restore."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="contract_broken"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedContractBroken, eval_time: 0m}
      - alertname: HeedContractBroken
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, source: shop}
            exp_annotations:
              summary: "shop no longer serves what is expected of it."
              description: "Read the evidence, and fix its expect."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="auth_failed"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedAuthFailed, eval_time: 0m}
      - alertname: HeedAuthFailed
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, source: shop}
            exp_annotations:
              summary: "shop has no working credential."
              description: "Fix the credential, then heed source resume."

  - interval: 1m
    input_series:
      - {series: 'heed_incidents{source="shop",kind="route_quarantined"}', values: 1x40}
    alert_rule_test:
      - {alertname: HeedRouteQuarantined, eval_time: 9m}
      - alertname: HeedRouteQuarantined
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop has a route in quarantine."
              description: "Check the proxy and its password."

  - interval: 1m
    input_series:
      - {series: 'heed_attempts_total{source="shop",class="refused"}', values: 0+60x40}
      - {series: 'heed_attempts_total{source="shop",class="ok"}', values: 0+60x40}
      - {series: 'heed_attempts_total{source="news",class="refused"}', values: 0+1x40}
      - {series: 'heed_attempts_total{source="news",class="ok"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: HeedManyRefusals, eval_time: 9m}
      - alertname: HeedManyRefusals
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop refuses over 5% of attempts."
              description: "heed explain --source says whether the refusals follow the pace."

  - interval: 1m
    input_series:
      - {series: 'heed_attempts_total{source="shop",class="throttled"}', values: 0+60x40}
      - {series: 'heed_attempts_total{source="shop",class="ok"}', values: 0+60x40}
      - {series: 'heed_attempts_total{source="news",class="throttled"}', values: 0+1x40}
      - {series: 'heed_attempts_total{source="news",class="ok"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: HeedManyThrottles, eval_time: 14m}
      - alertname: HeedManyThrottles
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "shop throttles over 10% of attempts."
              description: "Lower its max_rate or concurrency."

  - interval: 1m
    input_series:
      - {series: 'heed_tasks_total{source="shop",outcome="failed"}', values: 0+60x40}
      - {series: 'heed_tasks_total{source="shop",outcome="completed"}', values: 0+60x40}
      - {series: 'heed_tasks_total{source="news",outcome="failed"}', values: 0+1x40}
      - {series: 'heed_tasks_total{source="news",outcome="completed"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: HeedTasksFailing, eval_time: 14m}
      - alertname: HeedTasksFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, source: shop}
            exp_annotations:
              summary: "Over 20% of the tasks of shop fail."
              description: "heed_attempt_failures_total has the codes."

  - interval: 1m
    input_series:
      - {series: 'heed_retries_total{source="shop",class="server"}', values: 0+60x40}
      - {series: 'heed_retries_total{source="news",class="server"}', values: 0+60x40}
      - {series: 'heed_retries_total{source="news",class="ok"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: HeedRetriesUseless, eval_time: 14m}
      - alertname: HeedRetriesUseless
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, source: shop}
            exp_annotations:
              summary: "No retry at shop succeeds."
              description: "Lower its attempts."

  - interval: 1m
    input_series:
      - {series: 'heed_source_volume_used{source="shop"}', values: 95x40}
      - {series: 'heed_source_volume_limit{source="shop"}', values: 100x40}
      - {series: 'heed_source_volume_used{source="news"}', values: 95x40}
    alert_rule_test:
      - {alertname: HeedVolumeNearlySpent, eval_time: 14m}
      - alertname: HeedVolumeNearlySpent
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, source: shop}
            exp_annotations:
              summary: "shop has used over 90% of its volume budget."
              description: "Its tasks will wait for the window to roll on."

  # A standby beside a leader is no trouble.
  - interval: 1m
    input_series:
      - {series: 'heed_scheduler_leading{instance="a"}', values: 1x40}
      - {series: 'heed_scheduler_leading{instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: HeedNoLeader, eval_time: 35m}
