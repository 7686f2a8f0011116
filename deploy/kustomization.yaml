# kubectl apply -k deploy. docs/kubernetes.md says which secrets to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: yieldgraph
resources:
  - kubernetes/access.yaml
  - kubernetes/service.yaml
  - kubernetes/server.yaml
  # Optional: see docs/agent.md.
  - agent-daemonset.yaml
# Its name changes with the file, so a change of settings restarts the server.
configMapGenerator:
  - {name: yieldgraph, files: [kubernetes/server.toml]}
# Build the Dockerfile, push the image, and name it here.
images:
  - {name: yieldgraph, newName: registry.example/yieldgraph}
