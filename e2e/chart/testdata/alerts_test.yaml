# Input for `promtool test rules`. alerts.yaml is the chart's rendered PrometheusRule.
rule_files: [alerts.yaml]
tests:
  - name: a healthy install, with one replica of two down, is quiet
    input_series:
      - {series: 'up{job="runnergate",pod="a"}', values: 1x120}
      - {series: 'up{job="runnergate",pod="b"}', values: 0x120}
      - {series: runnergate_watch_last_success_timestamp_seconds, values: 0+60x120}
      - {series: runnergate_certificate_expiry_timestamp_seconds, values: 2592000x120}
      - {series: 'runnergate_admissions_total{result="denied"}', values: 0+5x120}
      - {series: 'runnergate_admissions_total{result="error"}', values: 0x100 1x20}
      - {series: 'runnergate_finding{rule="rollout-stalled",namespace="ci",kind="Deployment",name="a"}', values: _x113 1x6}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 115m, exp_samples: []}

  - name: every replica is down
    input_series:
      - {series: 'up{job="runnergate",pod="a"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RunnergateDown",severity="critical"}', value: 1}

  - name: a finding keeps firing when the leader changes
    input_series:
      - {series: 'runnergate_finding{pod="a",rule="scope-missing",namespace="ci",kind="StatefulSet",name="publisher"}', values: 1x12 stale}
      - {series: 'runnergate_finding{pod="b",rule="scope-missing",namespace="ci",kind="StatefulSet",name="publisher"}', values: _x12 1x5}
    alert_rule_test:
      - alertname: RunnergateFinding
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, rule: scope-missing, namespace: ci, kind: StatefulSet, name: publisher}
            exp_annotations:
              summary: StatefulSet publisher has the finding scope-missing
              description: Run `runnergate scan -A` for the cause and the remedy.

  - name: a running server is in trouble
    input_series:
      - {series: 'up{job="runnergate",pod="a"}', values: 1x120}
      - {series: runnergate_watch_last_success_timestamp_seconds, values: 60x120}
      - {series: 'runnergate_certificate_expiry_timestamp_seconds{pod="a"}', values: 86400x120}
      - {series: 'runnergate_certificate_expiry_timestamp_seconds{pod="b"}', values: 2592000x120}
      - {series: 'runnergate_admissions_total{result="error"}', values: 0+1x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="RunnergateWatcherStale"}', value: 1}
          - {labels: '{alertname="RunnergateCertificateExpiring"}', value: 1}
          - {labels: '{alertname="RunnergateAdmissionErrors"}', value: 1}

  - name: no replica has ever finished a scan
    input_series:
      - {series: 'up{job="runnergate",pod="a"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RunnergateWatcherStale"}', value: 1}

  - name: a revoked credential fires an alert of its own
    input_series:
      - {series: 'up{job="runnergate",pod="a"}', values: 1x40}
      - {series: runnergate_watch_last_success_timestamp_seconds, values: 0+60x40}
      - {series: 'runnergate_forge_requests_total{forge="home",call="lookup",result="refused"}', values: 0+1x40}
      - {series: 'runnergate_forge_requests_total{forge="hub",call="deprecation",result="refused"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname, forge) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RunnergateCredentialRefused",forge="home"}', value: 1}
