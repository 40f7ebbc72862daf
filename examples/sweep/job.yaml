# A sweep as an indexed Job, for Kubernetes 1.33 or later. It needs an image that
# holds wary, and a ReadWriteMany volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: kinds
spec:
  completionMode: Indexed
  completions: 10
  parallelism: 10
  backoffLimitPerIndex: 2   # a shard that fails does not stop the others
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: wary
          image: your-image
          command: [wary, sweep, swingup]
          args: ["--seeds=0:50", "--vary=planner.kind=cem,icem,mppi", "--out=/shared/kinds", "--workers=2", "--shard=$(INDEX)/10"]
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: "2"}
          volumeMounts:
            - {name: shared, mountPath: /shared}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: shared}
