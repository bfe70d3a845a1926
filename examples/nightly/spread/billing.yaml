name: billing
main: local:///opt/app/billing.py
image: spark:4.0.0
args: [--day, "{slot-1d:%Y-%m-%d}"]
executor: {instances: 4, minInstances: 4, cores: 3, memory: 8g}
schedule: {cron: "15 2 * * *", timeZone: Europe/Paris}
