# Two schedulers, a worker and Redis. The store is a bucket of yours.
# docs/operating.md shows how to make the Secrets, and how to name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: heed
resources:
  - namespace.yaml
  - network-policies.yaml
  - redis.yaml
  - scheduler.yaml
  - worker
configMapGenerator:
  - name: heed-config
    files: [heed.yaml]
    options:
      disableNameSuffixHash: true # the schedulers reload it, so a change need not restart them
