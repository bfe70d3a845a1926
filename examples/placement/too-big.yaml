name: embeddings
main: local:///opt/app/embed.py
executor: {instances: 2, cores: 4, memory: 48g}
