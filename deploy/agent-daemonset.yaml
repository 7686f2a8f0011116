# `kubectl apply -k deploy` applies this with the server. To apply it alone, set the server's URL and
# an image with yieldgraph on its PATH, such as the Dockerfile's. Make the token's secret:
#   kubectl -n yieldgraph create secret generic yieldgraph-write-token --from-file=token=FILE
# The namespace must admit privileged pods. See docs/agent.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: yieldgraph-agent
  namespace: yieldgraph
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: yieldgraph-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: yieldgraph-agent}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: yieldgraph:0.1.0
          command:
            - yieldgraph
            - agent
            - --server=http://yieldgraph.yieldgraph.svc:9810
            - --token-file=/etc/yieldgraph/token
            - --host=$(NODE_NAME)
            - --root=/host
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          securityContext:
            # Kubernetes has no narrower way to allow /dev/kmsg.
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 200m, memory: 128Mi}
          # Not the host's whole root, which would keep its network mounts busy.
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: kmsg, mountPath: /host/dev/kmsg, readOnly: true}
            - {name: pod-names, mountPath: /host/var/log/pods, readOnly: true}
            - {name: jobs, mountPath: /var/spool/yieldgraph}
            - {name: spool, mountPath: /var/lib/yieldgraph-agent}
            - {name: token, mountPath: /etc/yieldgraph, readOnly: true}
      volumes:
        - {name: sys, hostPath: {path: /sys}}
        - {name: proc, hostPath: {path: /proc}}
        - {name: kmsg, hostPath: {path: /dev/kmsg, type: CharDevice}}
        - {name: pod-names, hostPath: {path: /var/log/pods}}
        - {name: jobs, hostPath: {path: /var/spool/yieldgraph, type: DirectoryOrCreate}}
        - {name: spool, hostPath: {path: /var/lib/yieldgraph-agent, type: DirectoryOrCreate}}
        - {name: token, secret: {secretName: yieldgraph-write-token}}
