# Prometheus alert rules for one heed fleet. docs/monitoring.md describes the metrics.
groups:
  - name: heed-fleet
    rules:
      - alert: HeedNoLeader
        expr: absent(heed_scheduler_leading == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No scheduler leads, so nothing is fetched."
          description: "Check that a scheduler runs and reaches Redis and the store; its log says why it does not lead."

      - alert: HeedStalled
        expr: max by (code) (heed_stalled) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The fleet has work and can fetch nothing: {{ $labels.code }}."
          description: "Start a worker, or make room in the store."

      - alert: HeedConfigRefused
        expr: max(heed_config_refused) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The latest config was refused, and an older one is in force."
          description: "The scheduler's log names the line."

      - alert: HeedShortOfSlots
        expr: max(heed_slots_wanted) > max(heed_slots)
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The fleet could use more slots than its workers have."
          description: "Add workers, or raise --slots."

      - alert: HeedDeadlineAtRisk
        expr: max(heed_jobs_at_risk) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A job is forecast to pass its deadline."
          description: "heed status JOB says what it waits for."

      - alert: HeedAlertsUndelivered
        expr: max(heed_alerts_pending) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The webhook is not taking alerts."
          description: "Check alerts.webhook; the scheduler's log has the hook's answer."

      - alert: HeedTracesLost
        expr: sum(rate(heed_spans_lost_total[5m]) + rate(heed_trace_events_dropped_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Traces are being lost."
          description: "Check the collector, or sample with OTEL_TRACES_SAMPLER."

      - alert: HeedJobDamaged
        expr: sum(heed_incidents{kind="job_damaged"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The store has lost part of a job."
          description: "heed jobs names the job, and heed status the object to restore."

  - name: heed-sources
    rules:
      - alert: HeedCircuitOpen
        expr: sum by (source) (heed_incidents{kind="circuit_open"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is failing, and its circuit is open."
          description: "heed goes on by itself once the source is back."

      - alert: HeedBlocked
        expr: sum by (source) (heed_incidents{kind="blocked"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} is blocking requests."
          description: "Lower its volume, or look at its credentials and headers."

      - alert: HeedThrottled
        expr: sum by (source) (heed_incidents{kind="throttled"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is keeping requests waiting."
          description: "Lower its max_rate, or ask for a larger quota."

      - alert: HeedRobotsUnavailable
        expr: sum by (source) (heed_incidents{kind="robots_unavailable"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} does not give its robots.txt, so nothing is fetched from it."
          description: "Check that the site is up."

      - alert: HeedContractBroken
        expr: sum by (source) (heed_incidents{kind="contract_broken"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} no longer serves what is expected of it."
          description: "Read the evidence, and fix its expect."

      - alert: HeedAuthFailed
        expr: sum by (source) (heed_incidents{kind="auth_failed"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} has no working credential."
          description: "Fix the credential, then heed source resume."

      - alert: HeedRouteQuarantined
        expr: sum by (source) (heed_incidents{kind="route_quarantined"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has a route in quarantine."
          description: "Check the proxy and its password."

      - alert: HeedManyRefusals
        expr: >
          sum by (source) (rate(heed_attempts_total{class=~"refused|auth"}[10m]))
            / sum by (source) (rate(heed_attempts_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} refuses over 5% of attempts."
          description: "heed explain --source says whether the refusals follow the pace."

      - alert: HeedManyThrottles
        expr: >
          sum by (source) (rate(heed_attempts_total{class="throttled"}[10m]))
            / sum by (source) (rate(heed_attempts_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} throttles over 10% of attempts."
          description: "Lower its max_rate or concurrency."

      - alert: HeedTasksFailing
        expr: >
          sum by (source) (rate(heed_tasks_total{outcome="failed"}[10m]))
            / sum by (source) (rate(heed_tasks_total[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 20% of the tasks of {{ $labels.source }} fail."
          description: "heed_attempt_failures_total has the codes."

      - alert: HeedRetriesUseless
        expr: >
          sum by (source) (increase(heed_retries_total[15m])) > 100
            unless sum by (source) (increase(heed_retries_total{class="ok"}[15m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "No retry at {{ $labels.source }} succeeds."
          description: "Lower its attempts."

      - alert: HeedVolumeNearlySpent
        expr: max by (source) (heed_source_volume_used / heed_source_volume_limit) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.source }} has used over 90% of its volume budget."
          description: "Its tasks will wait for the window to roll on."
