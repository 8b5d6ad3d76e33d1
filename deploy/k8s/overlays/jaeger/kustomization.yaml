# The base, with a Jaeger that the schedulers and the workers send their spans to.
#
#   kubectl -n heed port-forward service/jaeger 16686
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: heed
resources:
  - ../../base
components:
  - ../../components/jaeger
