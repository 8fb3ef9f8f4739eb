# The whole catalog, compiled for the ad servers. docs/snapshots.md describes it.
schedule: "0,30 * * * *"
catchup: latest
tasks:
  push:
    job: push
