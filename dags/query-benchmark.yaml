# Replays the standard reports and the slowest logged queries. docs/capacity.md describes it.
schedule: "40 4 * * *"
catchup: latest
tasks:
  replay:
    job: replay-queries
