# Values for prometheus-adapter's Helm chart. They hand the recorded door load to the autoscaler.
rules:
  external:
    - seriesQuery: faceward:door_load
      metricsQuery: max(faceward:door_load)
      name: { as: faceward_door_load }
      resources: { namespaced: false }
