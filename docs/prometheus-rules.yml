# Alerting rules over the ad tier's metrics. docs/monitoring.md says how to load them and what to do.
# They expect ad servers in the job sprocket, and dot servers in the job sprocket-dot.
groups:
  - name: sprocket
    rules:
      - alert: SprocketNoServerUp
        expr: absent(up{job="sprocket"} == 1)
        for: 1m
        labels: {priority: P1}
        annotations: {summary: No ad server can be scraped.}

      - alert: SprocketServerDown
        expr: up{job=~"sprocket|sprocket-dot"} == 0
        for: 2m
        labels: {priority: P2}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}

      - alert: SprocketDotAnswering
        expr: sum(rate(sprocket_requests_total{job="sprocket-dot", page=~"vast|vmap|beacon|click"}[5m])) > 0.1
        for: 2m
        labels: {priority: P1}
        annotations: {summary: The proxy is failing over to dot servers.}

      - alert: SprocketErrors
        expr: |
          sum by (instance) (rate(sprocket_requests_total{job="sprocket", page=~"vast|vmap|beacon|click", status="5xx"}[5m]))
            / sum by (instance) (rate(sprocket_requests_total{job="sprocket", page=~"vast|vmap|beacon|click"}[5m])) > 0.01
        for: 2m
        labels: {priority: P1}
        annotations: {summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of players' requests."}

      - alert: SprocketShedding
        expr: |
          sum by (instance) (rate(sprocket_shed_total{job="sprocket"}[5m]))
            / sum by (instance) (rate(sprocket_requests_total{job="sprocket", page=~"vast|vmap|beacon|click"}[5m])) > 0.01
        for: 2m
        labels: {priority: P2}
        annotations: {summary: "{{ $labels.instance }} sheds {{ $value | humanizePercentage }} of players' requests."}

      - alert: SprocketPanics
        expr: sum by (instance) (increase(sprocket_panics_total{job="sprocket"}[10m])) > 0
        labels: {priority: P2}
        annotations: {summary: "Requests have panicked on {{ $labels.instance }}."}

      - alert: SprocketSlow
        expr: |
          1 - sum by (instance) (rate(sprocket_request_duration_seconds_bucket{job="sprocket", page="vast", le="0.3"}[5m]))
            / sum by (instance) (rate(sprocket_request_duration_seconds_count{job="sprocket", page="vast"}[5m])) > 0.01
        for: 5m
        labels: {priority: P2}
        annotations: {summary: "{{ $labels.instance }} takes over 300 ms for {{ $value | humanizePercentage }} of ad requests."}

      # A catalog that changes all the time keeps a server a little behind, but its revision moves.
      - alert: SprocketSnapshotStuck
        expr: sprocket_snapshot_behind{job="sprocket"} == 1 and changes(sprocket_snapshot_revision{job="sprocket"}[5m]) == 0
        for: 5m
        labels: {priority: P2}
        annotations: {summary: "{{ $labels.instance }} does not take the latest snapshot."}

      - alert: SprocketLogsUnshipped
        expr: sprocket_unshipped_seconds{job="sprocket"} > 600
        labels: {priority: P2}
        annotations: {summary: "{{ $labels.instance }} has shipped no logs for {{ $value | humanizeDuration }}."}

      - alert: SprocketDiskLow
        expr: |
          sprocket_disk_free_bytes{job="sprocket"} < 10e9
            and sprocket_disk_free_bytes{job="sprocket"} < 0.05 * sprocket_disk_size_bytes{job="sprocket"}
        for: 2m
        labels: {priority: P2}
        annotations: {summary: "The disk of the log of {{ $labels.instance }} has {{ $value | humanize }}B free."}

      - alert: SprocketPacingAlone
        expr: sprocket_feedback_up{job="sprocket"} == 0
        for: 10m
        labels: {priority: P3}
        annotations: {summary: "{{ $labels.instance }} paces without the fleet's counts."}

  # For homes that set scheduler.metrics_listen, and scrape it in the job sprocket-scheduler.
  - name: sprocket-scheduler
    rules:
      - alert: SprocketNoSchedulerUp
        expr: max(up{job="sprocket-scheduler"}) == 0
        for: 2m
        labels: {priority: P1}
        annotations: {summary: No scheduler can be scraped.}

      - alert: SprocketAlert
        expr: max by (kind, priority) (sprocket_open_alerts{job="sprocket-scheduler"}) > 0
        annotations: {summary: "Open alerts of the kind {{ $labels.kind }}: {{ $value }}. 'sprocket status' lists them."}
