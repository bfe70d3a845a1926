apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      kubernetes.io/hostname: a
    name: a
  spec:
    taints: []
  status:
    allocatable:
      cpu: '8'
      memory: 64Gi
      pods: '110'
    conditions:
    - status: 'True'
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      kubernetes.io/hostname: b
    name: b
  spec:
    taints: []
  status:
    allocatable:
      cpu: '8'
      memory: 64Gi
      pods: '110'
    conditions:
    - status: 'True'
      type: Ready
kind: List
