apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Pod","metadata":{"name":"lm-worker-0"}}
    creationTimestamp: "2026-03-02T09:00:00Z"
    labels: &labels
      volcano.sh/job-name: lm
    name: lm-worker-0
    namespace: nlp
  spec:
    containers:
    - args:
      - |
        cd /work
        ---
        torchrun train.py
      name: train
      resources:
        limits:
          nvidia.com/gpu: "8"
    nodeName: gx010
  status:
    containerStatuses:
    - lastState: {}
      name: train
      restartCount: 0
      state:
        terminated:
          exitCode: 1
          finishedAt: "2026-03-02T12:00:00Z"
          reason: Error
    phase: Failed
    startTime: "2026-03-02T10:00:00Z"
- apiVersion: v1
  kind: Pod
  metadata: {creationTimestamp: "2026-03-02T12:01:00Z", labels: *labels, name: lm-worker-1, namespace: nlp}
  spec:
    containers:
    - name: train
      resources:
        limits:
          nvidia.com/mig-3g.40gb: "1"
  status:
    phase: Pending
kind: List
metadata:
  resourceVersion: ""
