# The base, with its workers scaled by KEDA. It needs a Prometheus that scrapes each scheduler's pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: heed
resources:
  - ../../base
  - scaler
