# Every check, the slow ones too, and then the heartbeat. docs/monitoring.md describes it.
schedule: "*/5 * * * *"
catchup: latest
tasks:
  check:
    job: monitor
    priority: 10
  probe:  # apart, so that neither holds up the other. docs/monitoring.md describes it.
    job: probe
    priority: 10
