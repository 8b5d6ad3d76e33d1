# The base, and workers that have Chromium.
# Their nodes need deploy/chromium-seccomp.json as /var/lib/kubelet/seccomp/heed/chromium.json.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: heed
resources:
  - ../../base
  - worker
