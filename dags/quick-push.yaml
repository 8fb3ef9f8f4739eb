# What has changed since the last push. docs/snapshots.md describes it.
schedule: "5,20,35,50 * * * *"
catchup: latest
deadline: 15m
tasks:
  quick-push:
    job: quick-push
