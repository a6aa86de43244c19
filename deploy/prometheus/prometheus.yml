global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# To be told of alerts, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: faceward
    static_configs:
      - targets: ["faceward:9464"] # one for each replica

  # Found through DNS, so that a site without a watcher has no target that is down.
  - job_name: faceward-watch
    dns_sd_configs:
      - { names: [watcher], type: A, port: 9465 } # a name for each watcher
    relabel_configs: # The name outlasts a restart, and the address may not.
      - { source_labels: [__meta_dns_name], target_label: instance }
