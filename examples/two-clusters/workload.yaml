# Reports go wherever there is room, and billing stays in west. When east loses its spot node,
# `features` moves to west's, and does not fall back to on demand.
#
#   berth simulate workload.yaml --config berth.yaml
jobs:
  - duration: 30m
    job:
      name: features
      main: local:///opt/app/features.py
      interruptible: true
      executor: {instances: 2, cores: 2}
  - count: 6
    every: 1m
    duration: 10m
    job: {name: report, main: "local:///opt/app/report.py", executor: {instances: 2, cores: 2}}
  - at: 20m
    duration: 10m
    job: {name: invoices, main: "local:///opt/app/invoices.py", queue: billing}
events:
  - {at: 10m, cluster: east, removeNode: spot-1}
