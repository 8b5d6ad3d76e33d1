apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: browser-worker
spec:
  scaleTargetRef: {name: browser-worker}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: max(heed_tabs_wanted{namespace="heed"})
        threshold: "3" # for each worker: a little under --tabs
        ignoreNullValues: "false"
