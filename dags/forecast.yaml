# Traffic, delivery and supply for the next 90 days. Package forecast describes each task.
schedule: "15 0 * * *"  # when the warehouse has the last hour of the UTC day
catchup: latest
deadline: 24h
tasks:
  sample:    # a part for each past day; one that an earlier run has read costs nothing
    job: forecast-sample
  project:   # each network's traffic, with the sample laid over it
    job: forecast-project
    needs: [sample]
  plan:      # supply classes for avails, and the allocation plan
    job: forecast-plan
    needs: [project]
  simulate:  # a part for each share of the viewers
    job: forecast-simulate
    needs: [project, plan]
  publish:   # the tables, the scores of earlier forecasts, and the plan for the quick push
    job: forecast-publish
    needs: [project, plan, simulate]
