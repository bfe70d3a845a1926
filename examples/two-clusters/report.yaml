name: report
main: local:///opt/app/report.py
executor: {instances: 2, cores: 2}
