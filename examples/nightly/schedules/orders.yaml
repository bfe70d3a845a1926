name: orders
main: local:///opt/app/orders.py
image: spark:4.0.0
args: [--day, "{slot-1d:%Y-%m-%d}"]
executor: {instances: 4, minInstances: 4, cores: 3, memory: 8g}
schedule: {cron: "0 2 * * *", timeZone: Europe/Paris}
