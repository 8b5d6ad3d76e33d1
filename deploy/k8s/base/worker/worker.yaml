# It names no number of replicas, so applying it never undoes kubectl scale or an autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      serviceAccountName: heed
      enableServiceLinks: false
      # Longer than --grace, which is as long as the config's timeout.total.
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: heed:dev
          args: [worker, --listen, ":8080", --slots, "256", --tabs, "0", --grace, 2m]
          envFrom:
            - secretRef: {name: heed-store}
            - secretRef: {name: heed-worker, optional: true} # the variables of sources and pools
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: heed-redis, key: password}
            - name: HEED_REDIS
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            - name: GOMEMLIMIT # nine tenths of the limit below: it is soft, and covers only Go's own memory
              value: 900MiB
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp # for large bodies: at worst, --slots times max_body
          emptyDir: {sizeLimit: 9Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 25% # rounded up, so a lone worker never holds up a node's drain
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: worker}
