# Forty jobs arrive at once, and their drivers alone would fill the cluster.
#
#   berth simulate workload.yaml --cluster cluster.yaml --policy naive   # all are stuck
#   berth simulate workload.yaml --cluster cluster.yaml                  # all finish
jobs:
  - at: 0s
    count: 40
    duration: 5m
    job:
      name: report
      main: local:///opt/app/report.py
      image: spark:4.0.0
      driver: {cores: 1, memory: 2g}
      executor: {instances: 2, minInstances: 2, cores: 2, memory: 4g}
