# The cloud takes back both spot nodes and has no more. After five minutes without an executor,
# each job starts again on demand.
#
#   berth simulate workload.yaml --cluster cluster.yaml --config berth.yaml
jobs:
  - count: 4
    every: 1m
    duration: 20m
    job:
      name: features
      main: local:///opt/app/features.py
      interruptible: true
      executor: {instances: 2, cores: 2, memory: 4g}
events:
  - {at: 8m, removeNode: spot-1}
  - {at: 12m, removeNode: spot-2}
