# Alert rules for belay. Scrape each server and worker under a job whose name begins with "belay".
# Every process of a fleet reports the same database, so the rules take the largest value.
# If one Prometheus watches several fleets, give each fleet's targets a label of its own.
groups:
  # Each fires until its alerts are closed with: belay alerts resolve ID
  - name: belay-incidents
    rules:
      - alert: BelayExpiredSession
        expr: max without (instance, job) (last_over_time(belay_alerts_open{kind="login_expired"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A site no longer takes a saved login
          runbook: docs/runbook.md#expired-session
      - alert: BelayChangedSite
        expr: max without (instance, job) (last_over_time(belay_alerts_open{kind="site_changed"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A helper no longer finds what it was written for
          runbook: docs/runbook.md#changed-site
      - alert: BelayPossibleDuplicate
        expr: max without (instance, job) (last_over_time(belay_alerts_open{kind="possible_duplicate"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A write may or may not have been committed. Do not submit it again
          runbook: docs/runbook.md#possible-duplicate
      - alert: BelayFailedDownloadQuarantine
        expr: max without (instance, job) (last_over_time(belay_alerts_open{kind="quarantine_failed"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A download failed a check, or could not be scanned
          runbook: docs/runbook.md#failed-download-quarantine
      - alert: BelayDomainPolicyHit
        expr: max without (instance, job) (last_over_time(belay_alerts_open{kind="domain_policy"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A session tried to reach an origin that it may not
          runbook: docs/runbook.md#domain-policy-hit

  - name: belay-service
    rules:
      - alert: BelayQueueStalled
        expr: >-
          max without (instance, job) (belay_queue_oldest_wait_seconds) > 600
          and max without (instance, job, state) (changes(belay_runs[10m])) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Rows are queued, and no run has begun or ended for ten minutes
          runbook: docs/runbook.md#alerts
      - alert: BelayApprovalsWaiting
        expr: max without (instance, job) (belay_approval_oldest_wait_seconds) > 1200
        labels: {severity: warning}
        annotations:
          summary: An approval has waited for twenty minutes
          runbook: docs/runbook.md#alerts
      - alert: BelayWorkersFallingSilent
        expr: sum without (instance, job) (increase(belay_takeovers_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Runs were taken over from a worker that stopped renewing its leases
          runbook: docs/runbook.md#alerts
      - alert: BelayNotReady
        expr: belay_ready{check!="accepting"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.check }} check fails on {{ $labels.instance }}"
          runbook: docs/runbook.md#alerts
      - alert: BelayDown
        expr: up{job=~"belay.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          runbook: docs/runbook.md#alerts
