# Only for a cluster whose service mesh encrypts all traffic to these pods. The server itself then
# speaks plaintext, and the kubelet's own gRPC probe works.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: faceward
      spec:
        template:
          spec:
            containers:
              - name: faceward
                env:
                  - { name: FACEWARD_BEHIND_PROXY, value: "true" }
                  - { name: FACEWARD_TLS_CERT, $patch: delete }
                  - { name: FACEWARD_TLS_KEY, $patch: delete }
                  - { name: FACEWARD_TLS_CA, $patch: delete }
                readinessProbe:
                  exec: null
                  grpc: { port: 50051 }
  - patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: faceward
      spec:
        ports:
          - { port: 8080, appProtocol: http }
