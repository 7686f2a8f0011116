apiVersion: v1
kind: Namespace
metadata:
  name: yieldgraph
  # For the agent. The server meets "restricted".
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: yieldgraph
  namespace: yieldgraph
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yieldgraph
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: yieldgraph
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: yieldgraph}
subjects:
  - {kind: ServiceAccount, name: yieldgraph, namespace: yieldgraph}
