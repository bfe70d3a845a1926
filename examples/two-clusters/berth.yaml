clusters:
  east: {snapshot: east.yaml}
  west: {snapshot: west.yaml}
queues:
  billing: {clusters: [west]}
defaults:
  image: spark:4.0.0
  interruptible:
    tolerations: [{key: spot, value: "true", effect: NoSchedule}]
    requirement: {key: spot, operator: In, values: ["true"]}
