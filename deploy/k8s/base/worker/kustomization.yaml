# Apart from the rest, so that the browser's workers can be made from it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - worker.yaml
