# One server, with its store on a volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: yieldgraph
  namespace: yieldgraph
spec:
  serviceName: yieldgraph
  # More need [shared] in server.toml, or each has a store of its own: see docs/distributed.md.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: yieldgraph}
  template:
    metadata:
      labels: {app.kubernetes.io/name: yieldgraph}
    spec:
      serviceAccountName: yieldgraph
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 9810
        runAsGroup: 9810
        fsGroup: 9810
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: yieldgraph:0.1.0
          command:
            - yieldgraph
            - serve
            - --config=/etc/yieldgraph/server.toml
            - --data=/var/lib/yieldgraph/store
            - --read-token-file=/etc/tokens/read/token
            - --write-token-file=/etc/tokens/write/token
          ports:
            - {name: http, containerPort: 9810}
          # A start may have a journal to replay, or a store to upgrade.
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - {name: settings, mountPath: /etc/yieldgraph, readOnly: true}
            - {name: read-token, mountPath: /etc/tokens/read, readOnly: true}
            - {name: write-token, mountPath: /etc/tokens/write, readOnly: true}
            - {name: store, mountPath: /var/lib/yieldgraph}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: yieldgraph}}
        - {name: read-token, secret: {secretName: yieldgraph-read-token}}
        - {name: write-token, secret: {secretName: yieldgraph-write-token}}
        - {name: scratch, emptyDir: {}}
  # The storage class must give a block device: the store does not work on NFS.
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
