# Keeps each day's peaks, for the 50% rule. docs/capacity.md describes it.
schedule: "50 * * * *"  # servers post their last 90 minutes, so no minute is missed
catchup: latest
tasks:
  note-peaks:
    job: note-peaks
