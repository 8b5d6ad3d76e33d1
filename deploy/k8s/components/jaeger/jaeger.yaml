# It keeps the latest traces in memory, and loses them when it restarts. Fetching does not wait for it.
apiVersion: v1
kind: Service
metadata:
  name: jaeger
spec:
  selector: {app.kubernetes.io/name: heed, app.kubernetes.io/component: jaeger}
  ports:
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
    - {name: ui, port: 16686, targetPort: ui}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jaeger
spec:
  replicas: 1 # a second would hold other halves of the same traces
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: jaeger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: jaeger}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jaeger
          image: jaegertracing/jaeger:2.12.0
          env:
            - {name: JAEGER_LISTEN_HOST, value: 0.0.0.0}
            - {name: GOMEMLIMIT, value: 1800MiB}
          ports:
            - {name: otlp-http, containerPort: 4318}
            - {name: ui, containerPort: 16686}
            - {name: health, containerPort: 13133}
          readinessProbe:
            httpGet: {path: /status, port: health}
            periodSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
