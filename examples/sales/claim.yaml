apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sales, namespace: berth-tutorial}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
