name: sales
main: src/sales/job.py
code: .
pythonPath: [src]
args: [--output, /data/sales]
env:
  PSEUDONYM_KEY: {secret: sales, key: pseudonym-key}
sparkConf: {spark.sql.shuffle.partitions: 2}
driver: {memory: 512m}
executor: {instances: 2, memory: 512m}
podTemplate:
  spec:
    volumes:
      - {name: output, persistentVolumeClaim: {claimName: sales}}
    containers:
      - name: spark
        volumeMounts: [{name: output, mountPath: /data}]
