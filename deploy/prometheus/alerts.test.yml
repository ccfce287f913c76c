# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy station raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="rimsight"}', values: 1x40}
      - {series: 'process_start_time_seconds{job="rimsight"}', values: 1x20 2x19}
      - {series: 'rimsight_ready{station="a"}', values: 1x40}
      - {series: 'rimsight_results_total{station="a", verdict="pass"}', values: 0+99x40}
      - {series: 'rimsight_results_total{station="a", verdict="error"}', values: 0+1x40}
      - {series: 'rimsight_lost_total{station="a", kind="files"}', values: 3x20 0x19}
      - {series: 'rimsight_backlog_results{station="a"}', values: 0x25 5000x4 0x9}
      - {series: 'rimsight_waiting_parts{station="a"}', values: 0x25 500x4 0x9}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[40m])", eval_time: 40m, exp_samples: []}
  - name: a station with every fault raises each alert
    interval: 1m
    input_series:
      - {series: 'up{job="rimsight"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="rimsight"}', values: 0+60x20}
      - {series: 'rimsight_ready{station="a"}', values: 0x20}
      - {series: 'rimsight_results_total{station="a", verdict="pass"}', values: 0+90x20}
      - {series: 'rimsight_results_total{station="a", verdict="error"}', values: 0+10x20}
      - {series: 'rimsight_lost_total{station="a", kind="files"}', values: 0+1x20}
      - {series: 'rimsight_backlog_results{station="a"}', values: 2000x20}
      - {series: 'rimsight_waiting_parts{station="a"}', values: 200x20}
      - {series: 'rimsight_alarm{station="a", code="drift_focus"}', values: 1x20}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 20m
        exp_samples: [{labels: "{}", value: 8}]
    alert_rule_test:
      - alertname: RimsightErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, station: a}
            exp_annotations: {summary: a cannot judge 10% of its parts.}
