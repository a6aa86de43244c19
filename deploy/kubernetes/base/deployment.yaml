apiVersion: apps/v1
kind: Deployment
metadata:
  name: faceward
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: faceward }
  template:
    metadata:
      labels: { app: faceward }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be FACEWARD_* variables too
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001 # lets that user read the secret and write the volumes
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: faceward }
      containers:
        - name: faceward
          image: faceward
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
          env:
            - name: FACEWARD_DATABASE
              valueFrom:
                secretKeyRef: { name: faceward-database, key: url }
            - { name: FACEWARD_MASTER_KEY_FILE, value: /secrets/master.key }
            - { name: FACEWARD_TLS_CERT, value: /secrets/tls.crt }
            - { name: FACEWARD_TLS_KEY, value: /secrets/tls.key }
            - { name: FACEWARD_TLS_CA, value: /secrets/ca.crt }
            - { name: FACEWARD_HTTP, value: "0.0.0.0:8080" }
            - { name: FACEWARD_METRICS, value: "0.0.0.0:9464" }
            - name: FACEWARD_THREADS # or it would count all the node's cores
              valueFrom:
                resourceFieldRef: { resource: requests.cpu }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 4Gi }
          # The kubelet's own gRPC probe does not speak TLS. This is the same health call, over TLS.
          readinessProbe:
            exec:
              command: [faceward, status]
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # Not the health call: a replica that is cut off from its database fails that, and
          # recovers by itself. A restart would only lose its gallery and unwritten audit entries.
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 10
            failureThreshold: 6
          startupProbe:
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 10
            periodSeconds: 2
            failureThreshold: 150
          lifecycle:
            preStop: # until the Service has stopped sending doors here
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: cache, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: faceward, defaultMode: 0440 }
        - { name: data, emptyDir: {} }
        - { name: cache, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: faceward
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: faceward }
