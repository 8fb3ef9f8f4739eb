# The day before, for the operator. docs/capacity.md describes it.
schedule: "25 12 * * *"  # when that day has ended, and been loaded, in every zone
catchup: latest
tasks:
  send:  # a part for each of webhook and mail, so that a retry of one does not repeat the other
    job: send-digest
    retries: 5
    retry_delay: 1m
