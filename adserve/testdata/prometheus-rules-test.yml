# Tests of docs/prometheus-rules.yml for promtool. The server "well" is just inside each limit, and "ill" past it.
rule_files: [../../docs/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="sprocket", instance="well"}', values: 1x20}
      - {series: 'up{job="sprocket", instance="ill"}', values: 0x20}
      - {series: 'sprocket_requests_total{job="sprocket", instance="well", page="vast", status="2xx"}', values: 0+995x20}
      - {series: 'sprocket_requests_total{job="sprocket", instance="well", page="beacon", status="5xx"}', values: 0+5x20}
      - {series: 'sprocket_shed_total{job="sprocket", instance="well", page="vast"}', values: 0+5x20}
      - {series: 'sprocket_request_duration_seconds_bucket{job="sprocket", instance="well", page="vast", le="0.3"}', values: 0+995x20}
      - {series: 'sprocket_request_duration_seconds_count{job="sprocket", instance="well", page="vast"}', values: 0+1000x20}
      - {series: 'sprocket_panics_total{job="sprocket", instance="well"}', values: 3x20}
      - {series: 'sprocket_snapshot_behind{job="sprocket", instance="well"}', values: 1x20}
      - {series: 'sprocket_snapshot_revision{job="sprocket", instance="well"}', values: 7+1x20}
      - {series: 'sprocket_unshipped_seconds{job="sprocket", instance="well"}', values: 500x20}
      - {series: 'sprocket_disk_free_bytes{job="sprocket", instance="well"}', values: 4000000000x20}
      - {series: 'sprocket_disk_size_bytes{job="sprocket", instance="well"}', values: 20000000000x20}
      - {series: 'sprocket_feedback_up{job="sprocket", instance="well"}', values: 1x15 0x5}
      - {series: 'sprocket_requests_total{job="sprocket", instance="ill", page="vast", status="2xx"}', values: 0+950x20}
      - {series: 'sprocket_requests_total{job="sprocket", instance="ill", page="beacon", status="5xx"}', values: 0+50x20}
      - {series: 'sprocket_shed_total{job="sprocket", instance="ill", page="vast"}', values: 0+50x20}
      - {series: 'sprocket_request_duration_seconds_bucket{job="sprocket", instance="ill", page="vast", le="0.3"}', values: 0+950x20}
      - {series: 'sprocket_request_duration_seconds_count{job="sprocket", instance="ill", page="vast"}', values: 0+1000x20}
      - {series: 'sprocket_panics_total{job="sprocket", instance="ill"}', values: 0+1x20}
      - {series: 'sprocket_snapshot_behind{job="sprocket", instance="ill"}', values: 1x20}
      - {series: 'sprocket_snapshot_revision{job="sprocket", instance="ill"}', values: 7x20}
      - {series: 'sprocket_unshipped_seconds{job="sprocket", instance="ill"}', values: 900x20}
      - {series: 'sprocket_disk_free_bytes{job="sprocket", instance="ill"}', values: 4000000000x20}
      - {series: 'sprocket_disk_size_bytes{job="sprocket", instance="ill"}', values: 100000000000x20}
      - {series: 'sprocket_feedback_up{job="sprocket", instance="ill"}', values: 0x20}
      - {series: 'sprocket_requests_total{job="sprocket", instance="well", page="readyz", status="5xx"}', values: 0+500x20}
      - {series: 'sprocket_requests_total{job="sprocket-dot", instance="dot", page="healthz", status="2xx"}', values: 0+500x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: SprocketNoServerUp}
      - {eval_time: 20m, alertname: SprocketDotAnswering}
      - eval_time: 20m
        alertname: SprocketServerDown
        exp_alerts: [{exp_labels: {job: sprocket, instance: ill, priority: P2}, exp_annotations: {summary: "ill cannot be scraped."}}]
      - eval_time: 20m
        alertname: SprocketErrors
        exp_alerts: [{exp_labels: {instance: ill, priority: P1}, exp_annotations: {summary: "ill fails 5% of players' requests."}}]
      - eval_time: 20m
        alertname: SprocketShedding
        exp_alerts: [{exp_labels: {instance: ill, priority: P2}, exp_annotations: {summary: "ill sheds 5% of players' requests."}}]
      - eval_time: 20m
        alertname: SprocketPanics
        exp_alerts: [{exp_labels: {instance: ill, priority: P2}, exp_annotations: {summary: "Requests have panicked on ill."}}]
      - eval_time: 20m
        alertname: SprocketSlow
        exp_alerts: [{exp_labels: {instance: ill, priority: P2}, exp_annotations: {summary: "ill takes over 300 ms for 5% of ad requests."}}]
      - eval_time: 20m
        alertname: SprocketSnapshotStuck
        exp_alerts: [{exp_labels: {job: sprocket, instance: ill, priority: P2}, exp_annotations: {summary: "ill does not take the latest snapshot."}}]
      - eval_time: 20m
        alertname: SprocketLogsUnshipped
        exp_alerts: [{exp_labels: {job: sprocket, instance: ill, priority: P2}, exp_annotations: {summary: "ill has shipped no logs for 15m 0s."}}]
      - eval_time: 20m
        alertname: SprocketDiskLow
        exp_alerts: [{exp_labels: {job: sprocket, instance: ill, priority: P2}, exp_annotations: {summary: "The disk of the log of ill has 4GB free."}}]
      - eval_time: 20m
        alertname: SprocketPacingAlone
        exp_alerts: [{exp_labels: {job: sprocket, instance: ill, priority: P3}, exp_annotations: {summary: "ill paces without the fleet's counts."}}]

  - interval: 1m
    input_series:
      - {series: 'up{job="sprocket", instance="ill"}', values: 0x20}
      - {series: 'sprocket_requests_total{job="sprocket-dot", instance="dot", page="vast", status="2xx"}', values: 0+500x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: SprocketNoServerUp
        exp_alerts: [{exp_labels: {priority: P1}, exp_annotations: {summary: "No ad server can be scraped."}}]
      - eval_time: 20m
        alertname: SprocketDotAnswering
        exp_alerts: [{exp_labels: {priority: P1}, exp_annotations: {summary: "The proxy is failing over to dot servers."}}]
      - eval_time: 20m
        alertname: SprocketNoSchedulerUp  # as none is meant to be scraped

  - interval: 1m
    input_series:
      - {series: 'up{job="sprocket-scheduler", instance="leader"}', values: 0x20}
      - {series: 'up{job="sprocket-scheduler", instance="standby"}', values: 1x10 0x9}
      - {series: 'sprocket_open_alerts{job="sprocket-scheduler", instance="standby", kind="run-late", priority="P2"}', values: 2x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: SprocketNoSchedulerUp
      - eval_time: 10m
        alertname: SprocketAlert
        exp_alerts: [{exp_labels: {kind: run-late, priority: P2}, exp_annotations: {summary: "Open alerts of the kind run-late: 2. 'sprocket status' lists them."}}]
      - eval_time: 20m
        alertname: SprocketNoSchedulerUp
        exp_alerts: [{exp_labels: {priority: P1}, exp_annotations: {summary: "No scheduler can be scraped."}}]
