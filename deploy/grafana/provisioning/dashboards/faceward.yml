apiVersion: 1
providers:
  - name: Faceward
    type: file
    options:
      path: /etc/grafana/dashboards
