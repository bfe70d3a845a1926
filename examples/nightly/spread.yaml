# The jobs of workload.yaml, with the nightly ones an hour apart, between the hourly runs.
start: 2027-01-15T20:00
length: 12h
jobs:
  - job: spread/
    duration: 30m
    durations: {billing: 40m}
  - job: stock.yaml
    duration: 10m
