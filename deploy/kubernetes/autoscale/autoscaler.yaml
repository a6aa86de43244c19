# It scales on the door calls that run or wait, and not on CPU. A batch or a fit fills the cores
# without holding up a door, and a replica that waits for Python's lock is full with cores to spare.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: faceward
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: faceward }
  minReplicas: 2
  maxReplicas: 8 # Each may take 35 of PostgreSQL's connections.
  metrics:
    - type: External
      external:
        metric: { name: faceward_door_load }
        # Half of a pod's two cores, which leaves room for the doors of a replica that fails.
        target: { type: AverageValue, averageValue: "1" }
  behavior:
    scaleUp: # A new pod has to load the people, and then wait for doors to connect again.
      stabilizationWindowSeconds: 60
      policies: [{ type: Pods, value: 2, periodSeconds: 300 }]
    scaleDown: # Doors are busy in waves.
      stabilizationWindowSeconds: 1800
      policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
