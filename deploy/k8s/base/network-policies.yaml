# What the other policies do not allow is refused.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: heed}
      ports: [{port: 6379}]
---
# A scheduler fetches no task. It calls only what you name: the store, a collector and a webhook.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scheduler
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: scheduler}
        - namespaceSelector: # of the API's users, and of Prometheus
            matchLabels: {heed-client: "true"}
      ports: [{port: 8080}]
  egress: [{}]
---
# A second fence behind the address guard. Add a rule for a store, a proxy or a source that has a
# private address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: heed}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [worker, browser-worker]}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {heed-client: "true"}
      ports: [{port: 8080}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: heed, app.kubernetes.io/component: redis}
      ports: [{port: 6379}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
