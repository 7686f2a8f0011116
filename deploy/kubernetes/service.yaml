apiVersion: v1
kind: Service
metadata:
  name: yieldgraph
  namespace: yieldgraph
spec:
  selector: {app.kubernetes.io/name: yieldgraph}
  ports:
    - {name: http, port: 9810, targetPort: http}
