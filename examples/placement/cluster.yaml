# What `berth snapshot` saves of a small cluster: one general node, and two that are kept for batch.
apiVersion: v1
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-1
      labels: {kubernetes.io/hostname: general-1, pool: general}
    status:
      allocatable: {cpu: 7910m, memory: 28Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: batch-1
      labels: {kubernetes.io/hostname: batch-1, pool: batch}
    spec:
      taints: [{key: workload, value: batch, effect: NoSchedule}]
    status:
      allocatable: {cpu: 15890m, memory: 58Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: batch-2
      labels: {kubernetes.io/hostname: batch-2, pool: batch}
    spec:
      taints: [{key: workload, value: batch, effect: NoSchedule}]
    status:
      allocatable: {cpu: 15890m, memory: 58Gi, pods: "110"}
kind: List
