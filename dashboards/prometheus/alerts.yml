# Alerts on pi-retrace's /metrics. Add this file to rule_files in prometheus.yml, and tune the thresholds.
groups:
  - name: pi-retrace
    rules:
      # Collectors that share a store all report the same gauges, so `max` counts each once.
      - record: pi_retrace:tasks
        expr: max by (window, provider, model, outcome) (pi_retrace_tasks)
      - record: pi_retrace:attempts
        expr: max by (window, provider, model, outcome, trigger) (pi_retrace_attempts)

      - alert: PiTasksFailing
        expr: |
          sum(pi_retrace:tasks{window="1h", outcome="failed"})
            / (sum(pi_retrace:tasks{window="1h", outcome=~"ok|recovered|failed"}) >= 20) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of pi's tasks failed in the last hour."

      - alert: PiModelFailing
        expr: |
          sum by (provider, model) (pi_retrace:attempts{window="5m", outcome="error"})
            / (sum by (provider, model) (pi_retrace:attempts{window="5m", outcome=~"ok|error"}) >= 10) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts at {{ $labels.provider }}/{{ $labels.model }} fail."

      - alert: PiRetriesCostly
        expr: sum(max by (provider, model, outcome) (pi_retrace_retry_cost_usd{window="24h"})) > 25
        labels:
          severity: info
        annotations:
          summary: "Failed attempts and overflow compactions cost a reported ${{ $value | humanize }} in a day."

      - alert: PiRetraceStoreUnreadable
        expr: pi_retrace_store_readable == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The collector at {{ $labels.instance }} cannot read its store, so no other alert can fire."

      - alert: PiRetraceRefusingSpans
        expr: sum by (instance) (increase(pi_retrace_collector_requests_total{status!="200"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The collector at {{ $labels.instance }} keeps refusing requests; senders are building a backlog."

      - alert: PiRetraceRejectingSpans
        expr: increase(pi_retrace_collector_spans_total{result="rejected"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The collector at {{ $labels.instance }} has dropped invalid spans, so its figures are incomplete."
