apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, network.yaml]
images:
  - name: faceward
    newName: faceward # where you pushed it
    newTag: 0.3.0
