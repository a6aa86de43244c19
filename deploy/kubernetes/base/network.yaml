apiVersion: v1
kind: Service
metadata:
  name: faceward
spec:
  selector: { app: faceward }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: http, port: 8080, targetPort: http, appProtocol: https }
---
# An address for each replica, ready or not, for Prometheus to discover by DNS.
apiVersion: v1
kind: Service
metadata:
  name: faceward-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: faceward }
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
---
# The metrics need no key, so only Prometheus's namespace reaches them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: faceward
spec:
  podSelector:
    matchLabels: { app: faceward }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: grpc }, { port: http }]
    - ports: [{ port: metrics }]
      from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
