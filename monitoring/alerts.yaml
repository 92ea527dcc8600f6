# Prometheus alert rules for Seawall. See docs/operate/prometheus.md.
# Each fires once for a job and a pipeline, however many replicas it holds for.
# One instance can have several series at once, as when a pod is replaced at the
# same address, so a rule aggregates by instance before it divides or counts.
groups:
  - name: seawall
    rules:
      # Half-open counts as open, or each probe would restart the clock. But a
      # circuit that nobody calls stays half-open, so it must also be in use.
      - alert: SeawallCircuitOpenTooLong
        expr: |
          sum by (job, seawall_pipeline) (seawall_breaker_state{seawall_state=~"open|half_open"}) > 0
          and on (job, seawall_pipeline) (
            seawall_breaker_state{seawall_state="open"} > 0
            or
            rate(seawall_decisions_total{seawall_policy="breaker", seawall_decision=~"rejected|probed"}[5m]) > 0
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} has been cut off from {{ $labels.seawall_pipeline }} for 10 minutes"
          description: "Circuits not closed: {{ $value }}. Check the dependency, and that no override was left in force."

      # "opened" would not do: it also counts each failed probe of one long outage.
      - alert: SeawallCircuitFlapping
        expr: |
          max by (job, seawall_pipeline) (
            round(
              sum by (job, instance, seawall_pipeline) (
                increase(seawall_decisions_total{seawall_policy="breaker", seawall_decision="closed"}[15m])
              )
              # A keyed group has many circuits, which may each close once.
              / sum by (job, instance, seawall_pipeline) (seawall_breaker_state)
            )
          ) >= 4
        labels:
          severity: warning
        annotations:
          summary: "The circuit from {{ $labels.job }} to {{ $labels.seawall_pipeline }} keeps opening and closing"
          description: "It closed {{ $value }} times in 15 minutes. Probes succeed, but full traffic does not: consider ramp_up, or a longer open_for."

      # The budget refills all the time, so an empty one is not zero at every scrape.
      - alert: SeawallRetryBudgetEmpty
        expr: |
          count by (job, seawall_pipeline) (
            group by (job, instance, seawall_pipeline) (quantile_over_time(0.5, seawall_retry_budget[3m]) < 1)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} has no retry budget left for {{ $labels.seawall_pipeline }}"
          description: "Replicas affected: {{ $value }}. Failures that a retry would have hidden are reaching callers."

      - alert: SeawallBulkheadSaturated
        expr: |
          count by (job, seawall_pipeline) (
            group by (job, instance, seawall_pipeline) (
              avg_over_time(seawall_bulkhead_active[2m]) / seawall_bulkhead_limit >= 0.9
              or
              rate(seawall_decisions_total{seawall_policy="bulkhead", seawall_decision="rejected"}[2m]) > 0
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The bulkhead from {{ $labels.job }} to {{ $labels.seawall_pipeline }} is full"
          description: "Replicas affected: {{ $value }}. The dependency is overloaded and calls are being shed, or it has slowed, or max_concurrent is too low for the traffic."

      # Callers notice nothing until the last target goes.
      - alert: SeawallTargetSetAside
        expr: |
          count by (job, seawall_pipeline) (
            group by (job, instance, seawall_pipeline) (seawall_failover_targets{seawall_state=~"set_aside|slow"} > 0)
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} has been routing around a target of {{ $labels.seawall_pipeline }} for 10 minutes"
          description: "Replicas affected: {{ $value }}. Their logs and dashboards name the target, and say why."

      # A link that keeps breaking is up at some scrapes. One that is up at most
      # of them, as through a failover of Redis, does its job.
      - alert: SeawallFleetNotSharing
        expr: |
          count by (job, seawall_fleet_namespace) (
            group by (job, instance, seawall_fleet_namespace) (avg_over_time(seawall_fleet_link_up[3m]) < 0.75)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} is not sharing its circuits with the fleet {{ $labels.seawall_fleet_namespace }}"
          description: "Replicas affected: {{ $value }}. They decide alone, and the fleet's overrides do not reach them. Their logs and dashboards say why."
