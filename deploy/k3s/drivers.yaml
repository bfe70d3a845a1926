# k3s applies this as it starts: where compose.yaml's jobs run, and as whom.
apiVersion: v1
kind: Namespace
metadata: {name: spark}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: spark, namespace: spark}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: spark, namespace: spark}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: spark, namespace: spark}]
