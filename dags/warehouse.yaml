# From logs to the tables that users query. docs/warehouse.md describes each task.
schedule: "0 * * * *"
concurrency: 2  # the latest hour, and a batch of earlier ones
deadline: 1h
tasks:
  map:          # each hour too large for one task: a part for each log partition
    job: map
  reduce:       # each hour: a part for each bucket of transactions
    job: reduce
    needs: [map]
  rollup:       # each local day: a part for each shard
    job: rollup
    needs: [reduce]
  names:        # a part for each range of a catalog table's ids that has changed
    job: names
  probes:       # reduce again, for the latest day of end-to-end probes: a part for each hour
    job: probes
  load:         # once a run: a part for each shard, then one switch for all
    job: load
    needs: [reduce, rollup, names, probes]
