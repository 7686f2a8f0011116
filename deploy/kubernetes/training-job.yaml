# An example of what a training pod needs for the step timer. The image has the Python package.
apiVersion: batch/v1
kind: Job
metadata:
  name: llama
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: registry.example/train:1
          command: [yieldgraph-run, torchrun, --standalone, --nproc-per-node=8, train.py]
          env:
            # The job's id as the server has it: <namespace>.<name>.
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: YIELDGRAPH_JOB, value: $(POD_NAMESPACE).llama}
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            limits: {nvidia.com/gpu: 8}
          # The agent sends what is written here.
          volumeMounts:
            - {name: records, mountPath: /var/spool/yieldgraph}
      volumes:
        - {name: records, hostPath: {path: /var/spool/yieldgraph, type: DirectoryOrCreate}}
