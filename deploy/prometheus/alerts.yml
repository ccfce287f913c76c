# Alert rules for the job "rimsight". docs/monitoring.md has the scrape settings.
groups:
  - name: rimsight
    rules:
      - alert: RimsightDown
        expr: up{job="rimsight"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The station at {{ $labels.instance }} does not answer."
      - alert: RimsightNotReady
        expr: rimsight_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.station }} is not inspecting."
      - alert: RimsightLoss
        expr: increase(rimsight_lost_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.station }} has lost {{ $labels.kind }}."
      - alert: RimsightErrors
        expr: >
          sum without (verdict) (rate(rimsight_results_total{verdict="error"}[10m]))
          / sum without (verdict) (rate(rimsight_results_total[10m])) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.station }} cannot judge {{ $value | humanizePercentage }} of its parts."
      - alert: RimsightBacklog
        expr: min_over_time(rimsight_backlog_results[10m]) > 1000
        labels: {severity: warning}
        annotations:
          summary: "Results from {{ $labels.station }} are not reaching the broker."
      - alert: RimsightFallingBehind
        expr: min_over_time(rimsight_waiting_parts[10m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "Pictures reach {{ $labels.station }} faster than it inspects them."
      - alert: RimsightRestarting
        expr: changes(process_start_time_seconds{job="rimsight"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The station at {{ $labels.instance }} keeps restarting."
      - alert: RimsightAlarm
        expr: rimsight_alarm == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.station }} has the alarm {{ $labels.code }}. Its page says what to check."
