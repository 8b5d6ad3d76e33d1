# Traces hold URLs, and Jaeger asks for no password, so its pages are open only to the API's users.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jaeger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: jaeger}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: heed}
      ports: [{port: 4318}]
    - from:
        - namespaceSelector:
            matchLabels: {heed-client: "true"}
      ports: [{port: 16686}]
---
# The base lets workers reach no private address but Redis's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers-to-jaeger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [worker, browser-worker]}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: jaeger}
      ports: [{port: 4318}]
