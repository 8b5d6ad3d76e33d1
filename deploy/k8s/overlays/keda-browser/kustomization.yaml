# The browser overlay, with both kinds of worker scaled by KEDA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: heed
resources:
  - ../browser
  - ../keda/scaler
  - scaler.yaml
