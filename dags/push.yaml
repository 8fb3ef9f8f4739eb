# The whole catalog, compiled for the ad servers. docs/snapshots.md describes it.
schedule: "0,30 * * * *"
catchup: latest
deadline: 30m
tasks:
  push:
    job: push
