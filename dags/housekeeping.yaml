# Keeps a home from growing for ever. docs/scheduler.md describes it.
schedule: "30 * * * *"
catchup: latest
tasks:
  expire:           # what the settings of retention let go
    job: expire
  collect-garbage:  # files that nothing needs
    job: collect-garbage
  prune-history:    # attempts and their logs, by age
    job: prune-history
  compact-logs:     # the small log files of closed hours, joined into few
    job: compact-logs
  sweep-erasures:   # erased viewers, from logs that have arrived since
    job: sweep-erasures
