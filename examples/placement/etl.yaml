name: nightly-etl
main: local:///opt/app/etl.py
executor: {instances: 4, cores: 4, memory: 16g}
