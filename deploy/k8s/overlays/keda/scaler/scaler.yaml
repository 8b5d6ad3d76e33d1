# Workers follow the slots that could be in use now, and not the backlog: a million tasks at one
# slow source need one worker.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Only the scheduler that leads has it; after a takeover, two may for a moment.
        query: max(heed_slots_wanted{namespace="heed"})
        threshold: "200" # for each worker: a little under --slots
        ignoreNullValues: "false" # with no leader, keep the workers that there are
