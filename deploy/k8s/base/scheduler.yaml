# Either scheduler answers the API: the standby passes requests on to the one that leads.
apiVersion: v1
kind: Service
metadata:
  name: scheduler
spec:
  selector: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: heed # for a role that may use the bucket; it needs no rights in the cluster
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      serviceAccountName: heed
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
      containers:
        - name: scheduler
          image: heed:dev
          # With no --advertise, it gives the pod's own address, in either IP family.
          args: [scheduler, --listen, ":8080", --config, /etc/heed/heed.yaml, --spool, /tmp]
          envFrom:
            - secretRef: {name: heed-store} # HEED_STORE, and any AWS_ variables
            - secretRef: {name: heed-scheduler, optional: true} # OTEL_ variables, and those of alerts.webhook
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: heed-redis, key: password}
            - name: HEED_REDIS
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            - name: HEED_TOKEN_FILE # a file, so that tokens change with no restart
              value: /run/heed/token
            - name: GOMEMLIMIT # nine tenths of the limit below: it is soft, and covers only Go's own memory
              value: 1800MiB
          ports:
            - {name: http, containerPort: 8080}
          startupProbe: # it serves nothing while Redis loads its data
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
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending to it
          resources:
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/heed, readOnly: true}
            - {name: token, mountPath: /run/heed, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: heed-config}
        - name: token
          secret: {secretName: heed-api}
        - name: tmp
          emptyDir: {sizeLimit: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scheduler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
