# Three nightly jobs start at 02:00, on a cluster that has room for one. The hourly job waits behind
# them, and skips a slot. In spread.yaml, they start an hour apart.
#
#   berth simulate workload.yaml --cluster cluster.yaml
#   berth simulate spread.yaml --cluster cluster.yaml
start: 2027-01-15T20:00
length: 12h
jobs:
  - job: schedules/
    duration: 30m
    durations: {billing: 40m}
  - job: stock.yaml
    duration: 10m
