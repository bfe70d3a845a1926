apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: pi-{{ ds_nodash }}
spec:
  type: Python
  mainApplicationFile: local:///pi.py
  arguments: ["{{ run_id }}", "{{APP_ID}}", "{{$appName}}"]
