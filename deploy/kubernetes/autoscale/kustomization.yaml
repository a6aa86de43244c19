# Needs Prometheus with deploy/prometheus/alerts.yml, and prometheus-adapter with adapter-values.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base # or ../mesh
  - autoscaler.yaml
patches:
  - target: { kind: Deployment, name: faceward }
    patch: | # Otherwise each `apply` would undo the autoscaler's work.
      - { op: remove, path: /spec/replicas }
