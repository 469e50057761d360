# promtool test rules deploy/prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]
tests:
  - name: each incident fires once for the fleet, outlasts a failed scrape, and ends when it is resolved
    interval: 1m
    input_series:
      - {series: 'belay_alerts_open{job="belay", instance="a", kind="login_expired"}', values: 0x0 1 stale 0x20}
      - {series: 'belay_alerts_open{job="belay", instance="a", kind="site_changed"}', values: 0x2 1 stale 0x20}
      - {series: 'belay_alerts_open{job="belay", instance="a", kind="possible_duplicate"}', values: 0x4 1 stale 0x20}
      - {series: 'belay_alerts_open{job="belay", instance="a", kind="quarantine_failed"}', values: 0x6 1 stale 0x20}
      - {series: 'belay_alerts_open{job="belay", instance="a", kind="domain_policy"}', values: 0x8 1 stale 0x20}
      - {series: 'belay_alerts_open{job="belay-worker", instance="b", kind="login_expired"}', values: 0 1 0x20}
    alert_rule_test:
      - {alertname: BelayExpiredSession, eval_time: 0m}
      - alertname: BelayExpiredSession
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, kind: login_expired}
            exp_annotations: {summary: "A site no longer takes a saved login", runbook: "docs/runbook.md#expired-session"}
      - {alertname: BelayExpiredSession, eval_time: 3m}
      - {alertname: BelayChangedSite, eval_time: 2m}
      - alertname: BelayChangedSite
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, kind: site_changed}
            exp_annotations: {summary: "A helper no longer finds what it was written for", runbook: "docs/runbook.md#changed-site"}
      - {alertname: BelayChangedSite, eval_time: 5m}
      - {alertname: BelayPossibleDuplicate, eval_time: 4m}
      - alertname: BelayPossibleDuplicate
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, kind: possible_duplicate}
            exp_annotations: {summary: "A write may or may not have been committed. Do not submit it again", runbook: "docs/runbook.md#possible-duplicate"}
      - {alertname: BelayPossibleDuplicate, eval_time: 7m}
      - {alertname: BelayFailedDownloadQuarantine, eval_time: 6m}
      - alertname: BelayFailedDownloadQuarantine
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, kind: quarantine_failed}
            exp_annotations: {summary: "A download failed a check, or could not be scanned", runbook: "docs/runbook.md#failed-download-quarantine"}
      - {alertname: BelayFailedDownloadQuarantine, eval_time: 9m}
      - {alertname: BelayDomainPolicyHit, eval_time: 8m}
      - alertname: BelayDomainPolicyHit
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, kind: domain_policy}
            exp_annotations: {summary: "A session tried to reach an origin that it may not", runbook: "docs/runbook.md#domain-policy-hit"}
      - {alertname: BelayDomainPolicyHit, eval_time: 11m}

  - name: a queue that stands still
    interval: 1m
    input_series:
      - {series: 'belay_queue_oldest_wait_seconds{job="belay", instance="a"}', values: 0+60x20}
      - {series: 'belay_runs{job="belay", instance="a", state="done"}', values: 7x20}
    alert_rule_test:
      - {alertname: BelayQueueStalled, eval_time: 10m}
      - alertname: BelayQueueStalled
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Rows are queued, and no run has begun or ended for ten minutes", runbook: "docs/runbook.md#alerts"}

  - name: a long queue that moves, and a drain
    interval: 1m
    input_series:
      - {series: 'belay_queue_oldest_wait_seconds{job="belay", instance="a"}', values: 0+60x20}
      - {series: 'belay_runs{job="belay", instance="a", state="done"}', values: 7+1x20}
      - {series: 'belay_runs{job="belay", instance="a", state="failed"}', values: 0x20}
      - {series: 'belay_ready{job="belay", instance="a", check="accepting"}', values: 0x20}
      - {series: 'up{job="another", instance="c"}', values: 0x20}
    alert_rule_test:
      - {alertname: BelayQueueStalled, eval_time: 20m}
      - {alertname: BelayNotReady, eval_time: 20m}
      - {alertname: BelayDown, eval_time: 20m}

  - name: trouble with the service
    interval: 1m
    input_series:
      - {series: 'belay_approval_oldest_wait_seconds{job="belay", instance="a"}', values: 1000+60x10}
      - {series: 'belay_takeovers_total{job="belay", instance="a"}', values: 0 0 0 2x7}
      - {series: 'belay_ready{job="belay", instance="a", check="database"}', values: 1 0x9}
      - {series: 'up{job="belay-worker", instance="b"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: BelayApprovalsWaiting, eval_time: 2m}
      - {alertname: BelayWorkersFallingSilent, eval_time: 2m}
      - {alertname: BelayNotReady, eval_time: 2m}
      - {alertname: BelayDown, eval_time: 2m}
      - alertname: BelayApprovalsWaiting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An approval has waited for twenty minutes", runbook: "docs/runbook.md#alerts"}
      - alertname: BelayWorkersFallingSilent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Runs were taken over from a worker that stopped renewing its leases", runbook: "docs/runbook.md#alerts"}
      - alertname: BelayNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: belay, instance: a, check: database}
            exp_annotations: {summary: "The database check fails on a", runbook: "docs/runbook.md#alerts"}
      - alertname: BelayDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: belay-worker, instance: b}
            exp_annotations: {summary: "b cannot be scraped", runbook: "docs/runbook.md#alerts"}
