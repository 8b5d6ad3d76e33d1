# Adds Jaeger to the base or to any overlay, and points every scheduler and worker at it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - jaeger.yaml
  - network-policies.yaml
patches:
  - target: {kind: Deployment, name: ".*(scheduler|worker)"}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://jaeger:4318"}
