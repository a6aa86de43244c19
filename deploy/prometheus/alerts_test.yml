# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one ready replica is enough, and none that reports is none
    interval: 1m
    input_series:
      - { series: 'faceward_ready{instance="a"}', values: 0x10 stale }
      - { series: 'faceward_ready{instance="b"}', values: 1x5 0x4 stale }
    alert_rule_test:
      - { alertname: FacewardNoReplicaReady, eval_time: 5m }
      - alertname: FacewardNoReplicaReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No replica answers, so every door stays shut." }
      - alertname: FacewardNoReplicaReady
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No replica answers, so every door stays shut." }

  - name: a restart is not an outage
    interval: 1m
    input_series:
      - { series: 'up{job="faceward", instance="a"}', values: 1 0 1 1 0x10 }
    alert_rule_test:
      - { alertname: FacewardReplicaDown, eval_time: 2m }
      - alertname: FacewardReplicaDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, job: faceward, instance: a }
            exp_annotations: { summary: "a cannot be scraped." }

  - name: lag that lasts is told
    interval: 1m
    input_series:
      - { series: 'faceward_replica_lag_seconds{instance="a"}', values: 0.2x5 60+60x10 }
    alert_rule_test:
      - { alertname: FacewardReplicaLagging, eval_time: 6m }
      - alertname: FacewardReplicaLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "a does not keep up with its database." }

  - name: a visit that its door ends early is no failure
    interval: 1m
    input_series:
      - { series: 'faceward_calls_total{method="Identify", code="OK"}', values: 0+50x30 }
      - { series: 'faceward_calls_total{method="IdentifyStream", code="CANCELLED"}', values: 0+50x30 }
      - { series: 'faceward_calls_total{method="Identify", code="FAILED_PRECONDITION"}', values: 0x15 20+20x14 }
    alert_rule_test:
      - { alertname: FacewardDoorCallsFailing, eval_time: 15m }
      - alertname: FacewardDoorCallsFailing
        eval_time: 28m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Over 5% of the doors' calls get no decision." }

  - name: callers' mistakes are not the server's errors
    interval: 1m
    input_series:
      - { series: 'faceward_calls_total{code="INTERNAL"}', values: 0+2x20 }
      - { series: 'faceward_calls_total{code="INVALID_ARGUMENT"}', values: 0+50x20 }
    alert_rule_test:
      - { alertname: FacewardServerErrors, eval_time: 2m }
      - alertname: FacewardServerErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, code: INTERNAL }
            exp_annotations: { summary: "Calls keep ending in INTERNAL." }

  - name: a few wrong keys are not many
    interval: 1m
    input_series:
      - { series: 'faceward_calls_total{code="UNAUTHENTICATED"}', values: 0+1x15 30+15x10 }
    alert_rule_test:
      - { alertname: FacewardKeysRefused, eval_time: 15m }
      - alertname: FacewardKeysRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Many calls come with a wrong key." }

  - name: the slowest doors count
    interval: 1m
    input_series:
      - { series: 'faceward_call_seconds_bucket{instance="a", method="Identify", le="0.1"}', values: 0+100x15 1590+90x20 }
      - { series: 'faceward_call_seconds_bucket{instance="a", method="Identify", le="2.5"}', values: 0+100x36 }
      - { series: 'faceward_call_seconds_bucket{instance="a", method="Identify", le="+Inf"}', values: 0+100x36 }
    alert_rule_test:
      - { alertname: FacewardDoorsSlow, eval_time: 15m }
      - alertname: FacewardDoorsSlow
        eval_time: 32m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "Doors wait over half a second for a." }

  - name: each lane is held to its own limit
    interval: 1m
    input_series:
      - { series: 'faceward_lane_calls{instance="a", lane="door"}', values: 60x10 }
      - { series: 'faceward_lane_limit{instance="a", lane="door"}', values: 67x10 }
      - { series: 'faceward_lane_calls{instance="a", lane="visit"}', values: 60x10 }
      - { series: 'faceward_lane_limit{instance="a", lane="visit"}', values: 256x10 }
    alert_rule_test:
      - { alertname: FacewardSaturated, eval_time: 2m }
      - alertname: FacewardSaturated
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, lane: door }
            exp_annotations: { summary: "The door lane of a is nearly full." }

  - name: a backlog is told before it is full
    interval: 1m
    input_series:
      - { series: 'faceward_audit_backlog{instance="a"}', values: 0+10x10 }
      - { series: 'faceward_audit_backlog_limit{instance="a"}', values: 100x10 }
    alert_rule_test:
      - { alertname: FacewardAuditBacklog, eval_time: 2m }
      - alertname: FacewardAuditBacklog
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a cannot write its audit trail, and will stop deciding." }

  - name: an empty collection may be shut
    interval: 5m
    input_series:
      - { series: 'faceward_interval_low{collection="staff"}', values: 0.5 0.5 Inf Inf Inf Inf }
      - { series: 'faceward_gallery_people{collection="staff"}', values: 3x5 }
      - { series: 'faceward_interval_low{collection="new"}', values: Inf Inf Inf Inf Inf Inf }
      - { series: 'faceward_gallery_people{collection="new"}', values: 0x5 }
    alert_rule_test:
      - { alertname: FacewardCollectionShut, eval_time: 10m }
      - alertname: FacewardCollectionShut
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, collection: staff }
            exp_annotations: { summary: "staff holds people but can match nobody." }

  - name: a fit may take a while
    interval: 1m
    input_series:
      - { series: 'faceward_gallery_settled{collection="staff"}', values: 0x40 }
    alert_rule_test:
      - { alertname: FacewardCollectionUnsettled, eval_time: 20m }
      - alertname: FacewardCollectionUnsettled
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, collection: staff }
            exp_annotations: { summary: "Fitting or calibration of staff does not catch up." }

  - name: the estimate is held to the collection's own target
    interval: 1m
    input_series:
      - { series: 'faceward_estimated_stranger_rate{collection="staff"}', values: 0.005x20 }
      - { series: 'faceward_target_stranger_rate{collection="staff"}', values: 0.001x20 }
      - { series: 'faceward_estimated_stranger_rate{collection="lobby"}', values: 0.01x20 }
      - { series: 'faceward_target_stranger_rate{collection="lobby"}', values: 0.01x20 }
    alert_rule_test:
      - { alertname: FacewardStrangerRateHigh, eval_time: 5m }
      - alertname: FacewardStrangerRateHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, collection: staff }
            exp_annotations: { summary: "staff may admit over twice its share of strangers." }

  - name: one damaged person is told at once
    interval: 1m
    input_series:
      - { series: 'faceward_damaged_people{collection="staff"}', values: 0 0 1 }
    alert_rule_test:
      - { alertname: FacewardDamagedPeople, eval_time: 1m }
      - alertname: FacewardDamagedPeople
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, collection: staff }
            exp_annotations: { summary: "Stored data in staff fails its check." }

  - name: a dirty camera shows, but not a quiet door's few bad pictures
    interval: 1m
    input_series:
      - { series: 'faceward_decisions_total{key="dirty", decision="MATCH"}', values: 0+1x60 }
      - { series: 'faceward_decisions_total{key="dirty", decision="UNUSABLE"}', values: 0+1x60 }
      - { series: 'faceward_decisions_total{key="clean", decision="MATCH"}', values: 0+9x60 }
      - { series: 'faceward_decisions_total{key="clean", decision="UNUSABLE"}', values: 0+1x60 }
      - { series: 'faceward_decisions_total{key="quiet", decision="UNUSABLE"}', values: 0+0.2x60 }
    alert_rule_test:
      - { alertname: FacewardPicturesUnusable, eval_time: 10m }
      - alertname: FacewardPicturesUnusable
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, key: dirty }
            exp_annotations: { summary: "Over 30% of the pictures from dirty are unusable." }

  - name: a door that turns most faces away shows
    interval: 1m
    input_series:
      - { series: 'faceward_decisions_total{key="back", decision="MATCH"}', values: 0+1x60 }
      - { series: 'faceward_decisions_total{key="back", decision="NO_MATCH"}', values: 0+3x60 }
      - { series: 'faceward_decisions_total{key="front", decision="MATCH"}', values: 0+9x60 }
      - { series: 'faceward_decisions_total{key="front", decision="NO_MATCH"}', values: 0+3x60 }
    alert_rule_test:
      - { alertname: FacewardManyTurnedAway, eval_time: 10m }
      - alertname: FacewardManyTurnedAway
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, key: back }
            exp_annotations: { summary: "Most faces at back are turned away." }

  - name: scores that sink from 0.8 to 0.7 after a day show, and those that were always low do not
    interval: 5m
    input_series:
      - { series: 'faceward_filter_output_sum{collection="staff", key="sinking", decision="MATCH"}', values: 0+4x288 1155.5+3.5x47 }
      - { series: 'faceward_filter_output_count{collection="staff", key="sinking", decision="MATCH"}', values: 0+5x336 }
      - { series: 'faceward_filter_output_sum{collection="staff", key="steady", decision="MATCH"}', values: 0+3x336 }
      - { series: 'faceward_filter_output_count{collection="staff", key="steady", decision="MATCH"}', values: 0+5x336 }
    alert_rule_test:
      - { alertname: FacewardScoreDrift, eval_time: 24h }
      - alertname: FacewardScoreDrift
        eval_time: 28h
        exp_alerts:
          - exp_labels: { severity: warning, collection: staff, key: sinking }
            exp_annotations: { summary: "Matches at sinking score lower than over the past week." }
