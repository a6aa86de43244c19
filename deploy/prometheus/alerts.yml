# docs/operations.md says what to do about each.
groups:
  - name: faceward-service
    rules:
      - alert: FacewardNoReplicaReady
        expr: (sum(faceward_ready) or vector(0)) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No replica answers, so every door stays shut." }

      - alert: FacewardReplicaDown
        expr: up{job="faceward"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} cannot be scraped." }

      - alert: FacewardReplicaLagging
        expr: max_over_time(faceward_replica_lag_seconds[1m]) > 2
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not keep up with its database." }

      - alert: FacewardDoorCallsFailing
        expr: |
          1 - sum(rate(faceward_calls_total{method=~"Identify|IdentifyStream|Verify", code=~"OK|CANCELLED"}[5m]))
            / sum(rate(faceward_calls_total{method=~"Identify|IdentifyStream|Verify"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 5% of the doors' calls get no decision." }

      - alert: FacewardServerErrors
        expr: |
          sum by (code) (increase(faceward_calls_total{code=~"INTERNAL|DATA_LOSS|UNAVAILABLE|RESOURCE_EXHAUSTED"}[10m])) > 5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Calls keep ending in {{ $labels.code }}." }

      - alert: FacewardKeysRefused
        expr: sum(increase(faceward_calls_total{code=~"UNAUTHENTICATED|PERMISSION_DENIED"}[10m])) > 20
        labels: { severity: warning }
        annotations: { summary: "Many calls come with a wrong key." }

      - alert: FacewardDoorsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (instance, le) (rate(faceward_call_seconds_bucket{method=~"Identify|Verify"}[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Doors wait over half a second for {{ $labels.instance }}." }

      - alert: FacewardSaturated
        expr: avg_over_time(faceward_lane_calls[2m]) / faceward_lane_limit > 0.8
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The {{ $labels.lane }} lane of {{ $labels.instance }} is nearly full." }

      - alert: FacewardAuditBacklog
        expr: faceward_audit_backlog / faceward_audit_backlog_limit > 0.25
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot write its audit trail, and will stop deciding." }

  - name: faceward-collections
    rules:
      - alert: FacewardCollectionShut
        expr: |
          max by (collection) (faceward_interval_low) == +Inf
            and max by (collection) (faceward_gallery_people) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.collection }} holds people but can match nobody." }

      - alert: FacewardCollectionUnsettled
        expr: min by (collection) (faceward_gallery_settled) == 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Fitting or calibration of {{ $labels.collection }} does not catch up." }

      - alert: FacewardStrangerRateHigh
        expr: max by (collection) (faceward_estimated_stranger_rate / faceward_target_stranger_rate) > 2
        for: 15m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.collection }} may admit over twice its share of strangers." }

      - alert: FacewardDamagedPeople
        expr: max by (collection) (faceward_damaged_people) > 0
        labels: { severity: critical }
        annotations: { summary: "Stored data in {{ $labels.collection }} fails its check." }

  - name: faceward-doors
    interval: 2m # these read long ranges
    rules:
      - alert: FacewardPicturesUnusable
        expr: |
          sum by (key) (increase(faceward_decisions_total{decision="UNUSABLE"}[30m]))
            / sum by (key) (increase(faceward_decisions_total[30m])) > 0.3
            and sum by (key) (increase(faceward_decisions_total[30m])) > 20
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 30% of the pictures from {{ $labels.key }} are unusable." }

      - alert: FacewardManyTurnedAway
        expr: |
          sum by (key) (increase(faceward_decisions_total{decision=~"NO_MATCH|AMBIGUOUS"}[30m]))
            / sum by (key) (increase(faceward_decisions_total[30m])) > 0.5
            and sum by (key) (increase(faceward_decisions_total[30m])) > 20
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Most faces at {{ $labels.key }} are turned away." }

      - alert: FacewardScoreDrift
        expr: |
          sum by (collection, key) (increase(faceward_filter_output_sum{decision="MATCH"}[7d]))
            / sum by (collection, key) (increase(faceward_filter_output_count{decision="MATCH"}[7d]))
          - sum by (collection, key) (increase(faceward_filter_output_sum{decision="MATCH"}[3h]))
            / sum by (collection, key) (increase(faceward_filter_output_count{decision="MATCH"}[3h])) > 0.05
            and sum by (collection, key) (increase(faceward_filter_output_count{decision="MATCH"}[3h])) > 30
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Matches at {{ $labels.key }} score lower than over the past week." }
