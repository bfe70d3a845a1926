# A large on-demand node and a spot node.
apiVersion: v1
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: on-demand-1
      labels: {kubernetes.io/hostname: on-demand-1}
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: spot-1
      labels: {kubernetes.io/hostname: spot-1, spot: "true"}
    spec:
      taints: [{key: spot, value: "true", effect: NoSchedule}]
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
kind: List
