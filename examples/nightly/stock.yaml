name: stock
main: local:///opt/app/stock.py
image: spark:4.0.0
executor: {instances: 4, minInstances: 4, cores: 3, memory: 8g}
schedule: {cron: "@hourly", timeZone: Europe/Paris, overlap: skip}
