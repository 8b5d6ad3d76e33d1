apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: browser-
resources:
  - ../../../base/worker
labels:
  - pairs: {app.kubernetes.io/component: browser-worker}
    includeSelectors: true
patches:
  - path: chromium.yaml
