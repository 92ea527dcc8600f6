# promtool test rules monitoring/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: an outage alerts once for all replicas, through its probes, until it ends
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="open"}'
        values: 1 1 0 1 1 1 0 1 1 1 0 1 1 0x5
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="half_open"}'
        values: 0 0 1 0 0 0 1 0 0 0 1 0 0 0x5
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="rejected"}'
        values: 0+100x12 1200x5
      - series: 'seawall_breaker_state{job="shop", instance="b", seawall_pipeline="crm", seawall_state="open"}'
        values: 0 1x11 0x5
    alert_rule_test:
      - eval_time: 9m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts: []
      - eval_time: 12m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: critical}
            exp_annotations:
              summary: shop has been cut off from crm for 10 minutes
              description: "Circuits not closed: 2. Check the dependency, and that no override was left in force."
      - eval_time: 13m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts: []

  - name: an outage with little traffic, where every call is a probe, alerts
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="half_open"}'
        values: 1x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="probed"}'
        values: 0+1x20
    alert_rule_test:
      - eval_time: 12m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: critical}
            exp_annotations:
              summary: shop has been cut off from crm for 10 minutes
              description: "Circuits not closed: 1. Check the dependency, and that no override was left in force."

  - name: a circuit forced open alerts with no traffic
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="open"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 10m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: critical}
            exp_annotations:
              summary: shop has been cut off from crm for 10 minutes
              description: "Circuits not closed: 1. Check the dependency, and that no override was left in force."

  - name: a half-open circuit that nobody calls does not alert
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="open"}'
        values: 1 0x20
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="half_open"}'
        values: 0 1x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="rejected"}'
        values: 0 50x20
    alert_rule_test:
      - eval_time: 10m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts: []
      - eval_time: 20m
        alertname: SeawallCircuitOpenTooLong
        exp_alerts: []

  - name: a circuit that keeps closing is flapping
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="closed"}'
        values: 1x40
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="closed"}'
        values: 1 1 1 2 2 2 3 3 3 4 4 4 5 5 5 6x25
    alert_rule_test:
      - eval_time: 7m
        alertname: SeawallCircuitFlapping
        exp_alerts: []
      - eval_time: 15m
        alertname: SeawallCircuitFlapping
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: warning}
            exp_annotations:
              summary: The circuit from shop to crm keeps opening and closing
              description: "It closed 5 times in 15 minutes. Probes succeed, but full traffic does not: consider ramp_up, or a longer open_for."
      - eval_time: 30m
        alertname: SeawallCircuitFlapping
        exp_alerts: []

  - name: failed probes, and many keys closing once, are not flapping
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="crm", seawall_state="open"}'
        values: 1x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="opened"}'
        values: 0+12x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="closed"}'
        values: 1x20
      - series: 'seawall_breaker_state{job="shop", instance="a", seawall_pipeline="hosts", seawall_state="closed"}'
        values: 30x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="hosts", seawall_policy="breaker", seawall_decision="closed"}'
        values: 1x5 31x14
    alert_rule_test:
      - eval_time: 15m
        alertname: SeawallCircuitFlapping
        exp_alerts: []

  - name: a budget that is mostly empty alerts, and one that dips does not
    interval: 1m
    input_series:
      - series: 'seawall_retry_budget{job="shop", instance="a", seawall_pipeline="crm"}'
        values: 20 20 0 0 0 0 1 0 0 0 1 0 0 20x5
      - series: 'seawall_retry_budget{job="shop", instance="a", seawall_pipeline="mail"}'
        values: 20 0 0 20 20 20 0 20x10
    alert_rule_test:
      - eval_time: 6m
        alertname: SeawallRetryBudgetEmpty
        exp_alerts: []
      - eval_time: 11m
        alertname: SeawallRetryBudgetEmpty
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: warning}
            exp_annotations:
              summary: shop has no retry budget left for crm
              description: "Replicas affected: 1. Failures that a retry would have hidden are reaching callers."
      - eval_time: 16m
        alertname: SeawallRetryBudgetEmpty
        exp_alerts: []

  - name: a bulkhead that stays full, or keeps refusing, alerts
    interval: 1m
    input_series:
      - series: 'seawall_bulkhead_active{job="shop", instance="a", seawall_pipeline="crm"}'
        values: 48x10 5x10
      - series: 'seawall_bulkhead_limit{job="shop", instance="a", seawall_pipeline="crm"}'
        values: 50x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="bulkhead", seawall_decision="rejected"}'
        values: 0+5x10 50x10
      - series: 'seawall_bulkhead_active{job="shop", instance="b", seawall_pipeline="crm"}'
        values: 10x20
      - series: 'seawall_bulkhead_limit{job="shop", instance="b", seawall_pipeline="crm"}'
        values: 50x20
      - series: 'seawall_decisions_total{job="shop", instance="b", seawall_pipeline="crm", seawall_policy="bulkhead", seawall_decision="rejected"}'
        values: 0+5x10 50x10
    alert_rule_test:
      - eval_time: 4m
        alertname: SeawallBulkheadSaturated
        exp_alerts: []
      - eval_time: 8m
        alertname: SeawallBulkheadSaturated
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: warning}
            exp_annotations:
              summary: The bulkhead from shop to crm is full
              description: "Replicas affected: 2. The dependency is overloaded and calls are being shed, or it has slowed, or max_concurrent is too low for the traffic."
      - eval_time: 15m
        alertname: SeawallBulkheadSaturated
        exp_alerts: []

  - name: a busy bulkhead with one burst of refusals does not alert
    interval: 1m
    input_series:
      - series: 'seawall_bulkhead_active{job="shop", instance="a", seawall_pipeline="crm"}'
        values: 40x20
      - series: 'seawall_bulkhead_limit{job="shop", instance="a", seawall_pipeline="crm"}'
        values: 50x20
      - series: 'seawall_decisions_total{job="shop", instance="a", seawall_pipeline="crm", seawall_policy="bulkhead", seawall_decision="rejected"}'
        values: 0 0 90x18
    alert_rule_test:
      - eval_time: 7m
        alertname: SeawallBulkheadSaturated
        exp_alerts: []
      - eval_time: 10m
        alertname: SeawallBulkheadSaturated
        exp_alerts: []

  - name: a pod that is replaced at the same address breaks no rule, and counts once
    interval: 1m
    input_series:
      - series: 'seawall_breaker_state{job="shop", instance="a", pod="old", seawall_pipeline="crm", seawall_state="closed"}'
        values: 1x8 stale
      - series: 'seawall_breaker_state{job="shop", instance="a", pod="new", seawall_pipeline="crm", seawall_state="closed"}'
        values: _x9 1x10
      - series: 'seawall_decisions_total{job="shop", instance="a", pod="old", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="closed"}'
        values: 1 1 1 2 2 3 3 4 4 stale
      - series: 'seawall_decisions_total{job="shop", instance="a", pod="new", seawall_pipeline="crm", seawall_policy="breaker", seawall_decision="closed"}'
        values: _x9 1 1 2 2 3 3 3
      - series: 'seawall_retry_budget{job="shop", instance="a", pod="old", seawall_pipeline="crm"}'
        values: 0x8 stale
      - series: 'seawall_retry_budget{job="shop", instance="a", pod="new", seawall_pipeline="crm"}'
        values: _x9 0x10
      - series: 'seawall_fleet_link_up{job="shop", instance="a", pod="old", seawall_fleet_namespace="eu"}'
        values: 0x8 stale
      - series: 'seawall_fleet_link_up{job="shop", instance="a", pod="new", seawall_fleet_namespace="eu"}'
        values: _x9 0x10
    alert_rule_test:
      - eval_time: 15m
        alertname: SeawallCircuitFlapping
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: warning}
            exp_annotations:
              summary: The circuit from shop to crm keeps opening and closing
              description: "It closed 5 times in 15 minutes. Probes succeed, but full traffic does not: consider ramp_up, or a longer open_for."
      - eval_time: 10m
        alertname: SeawallRetryBudgetEmpty
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: crm, severity: warning}
            exp_annotations:
              summary: shop has no retry budget left for crm
              description: "Replicas affected: 1. Failures that a retry would have hidden are reaching callers."
      - eval_time: 10m
        alertname: SeawallFleetNotSharing
        exp_alerts:
          - exp_labels: {job: shop, seawall_fleet_namespace: eu, severity: warning}
            exp_annotations:
              summary: shop is not sharing its circuits with the fleet eu
              description: "Replicas affected: 1. They decide alone, and the fleet's overrides do not reach them. Their logs and dashboards say why."

  - name: a link that is down, or keeps breaking, alerts, and a failover does not
    interval: 30s
    input_series:
      - series: 'seawall_fleet_link_up{job="shop", instance="a", seawall_fleet_namespace="eu"}'
        values: 1 0x19 1x19
      - series: 'seawall_fleet_link_up{job="shop", instance="b", seawall_fleet_namespace="eu"}'
        values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1x20
      - series: 'seawall_fleet_link_up{job="shop", instance="c", seawall_fleet_namespace="us"}'
        values: 0 1 1 1 0 0 1x34
    alert_rule_test:
      - eval_time: 4m
        alertname: SeawallFleetNotSharing
        exp_alerts: []
      - eval_time: 8m
        alertname: SeawallFleetNotSharing
        exp_alerts:
          - exp_labels: {job: shop, seawall_fleet_namespace: eu, severity: warning}
            exp_annotations:
              summary: shop is not sharing its circuits with the fleet eu
              description: "Replicas affected: 2. They decide alone, and the fleet's overrides do not reach them. Their logs and dashboards say why."
      - eval_time: 14m
        alertname: SeawallFleetNotSharing
        exp_alerts: []

  - name: a target that stays away alerts, and one that restarts does not
    interval: 30s
    input_series:
      - series: 'seawall_failover_targets{job="shop", instance="a", seawall_pipeline="search", seawall_state="set_aside"}'
        values: 1x30
      - series: 'seawall_failover_targets{job="shop", instance="a", seawall_pipeline="search", seawall_state="slow"}'
        values: 1x30
      - series: 'seawall_failover_targets{job="shop", instance="a", seawall_pipeline="crm", seawall_state="set_aside"}'
        values: 1x8 0x22
      - series: 'seawall_failover_targets{job="shop", instance="a", seawall_pipeline="crm", seawall_state="in_use"}'
        values: 2x8 3x22
    alert_rule_test:
      - eval_time: 12m
        alertname: SeawallTargetSetAside
        exp_alerts:
          - exp_labels: {job: shop, seawall_pipeline: search, severity: warning}
            exp_annotations:
              summary: shop has been routing around a target of search for 10 minutes
              description: "Replicas affected: 1. Their logs and dashboards name the target, and say why."
