# docs/monitoring.md says what to do about each.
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

      - alert: FacewardReplicaNotReady
        expr: faceward_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} runs, but is not ready for doors." }

      - alert: FacewardReplicaLagging
        expr: max_over_time(faceward_replica_lag_seconds[1m]) > 2
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not keep up with its database." }

      # Failures are held against decisions, since one stream may carry many. A stream that its door
      # ends, or leaves idle until the server ends it, has not failed.
      - alert: FacewardDoorCallsFailing
        expr: |
          0.95 * sum(
            rate(faceward_calls_total{method=~"(Identify|Verify)(Stream)?", code!~"OK|CANCELLED"}[5m])
              unless faceward_calls_total{method=~".*Stream", code="DEADLINE_EXCEEDED"}
          ) > 0.05 * (sum(rate(faceward_decisions_total[5m])) or vector(0))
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
        annotations: { summary: "The {{ $labels.lane }} queue of {{ $labels.instance }} is nearly full." }

      - alert: FacewardAuditBacklog
        expr: faceward_audit_backlog / faceward_audit_backlog_limit > 0.25
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot write its audit trail, and will stop deciding." }

      - alert: FacewardDatabaseLocked
        expr: faceward_database_locked == 1
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot write, because another process has locked SQLite." }

      - alert: FacewardPurgesHeld
        expr: faceward_purges_held == 1
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "The clock of {{ $labels.instance }} has leapt, so it purges nothing." }

      # The door calls and frames that run or wait, on average. The Kubernetes autoscaler adds
      # replicas until each has one. A replica counts for two at most, so that one which keeps all
      # its doors cannot ask for more and more replicas that get none.
      - record: faceward:door_load
        expr: sum(clamp_max(rate(faceward_lane_work_seconds_total{lane="door"}[2m]), 2))

  - name: faceward-collections
    rules:
      - alert: FacewardCollectionShut
        expr: |
          max by (collection) (faceward_collection_shut) == 1
          or max by (collection) (faceward_interval_low) == +Inf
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

  - name: faceward-intruders
    rules:
      # The share keeps a busy door's usual refusals of live people from counting as attacks.
      - alert: FacewardRunOfAttacks
        expr: |
          sum by (key) (increase(faceward_liveness_checks_total{liveness="NOT_LIVE"}[5m])) >= 5
            and sum by (key) (increase(faceward_liveness_checks_total{liveness="NOT_LIVE"}[5m]))
              / sum by (key) (increase(faceward_liveness_checks_total[5m])) > 0.1
        labels: { severity: critical }
        annotations: { summary: "Someone may be showing photos or a screen to {{ $labels.key }}." }

      - alert: FacewardViewChanged
        expr: max by (key) (max_over_time(faceward_door_view_changed[5m])) > 0
        labels: { severity: critical }
        annotations: { summary: "The camera of {{ $labels.key }} was turned or covered." }

      - alert: FacewardBannedPerson
        expr: sum(increase(faceward_banned_people_total[5m])) > 0
        labels: { severity: critical }
        annotations: { summary: "A banned person was recognised." }

  - name: faceward-doors
    interval: 2m # these read long ranges
    rules:
      # The count keeps one short run of attacks at a quiet door from raising this too.
      - alert: FacewardDoorRefusesTooMany
        expr: |
          sum by (key) (increase(faceward_liveness_checks_total{liveness="NOT_LIVE"}[1h]))
            / sum by (key) (increase(faceward_liveness_checks_total[1h])) > 0.1
            and sum by (key) (increase(faceward_liveness_checks_total[1h])) >= 20
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.key }} refuses over 10% of faces as not live." }

      - alert: FacewardPicturesUnusable
        expr: |
          sum by (key) (increase(faceward_unusable_pictures_total{reason!="NOT_LIVE"}[30m]))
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

  - name: faceward-watchers
    rules:
      # A container that stops also leaves DNS, and then has no `up` at all.
      - alert: FacewardWatcherDown
        expr: last_over_time(up{job="faceward-watch"}[1d]) unless up{job="faceward-watch"} == 1
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} is not running, so its doors stay shut." }

      # It opens its camera only once the server has answered.
      - alert: FacewardWatcherWaiting
        expr: faceward_watch_server_up + faceward_watch_frames_total == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ with $labels.door }}{{ . }} at {{ end }}{{ $labels.instance }} has not reached the server since it started." }

      - alert: FacewardCameraDead
        expr: |
          (faceward_watch_camera_up == 0 or time() - faceward_watch_last_frame_timestamp_seconds > 60)
            and faceward_watch_server_up + faceward_watch_frames_total > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ with $labels.door }}{{ . }} at {{ end }}{{ $labels.instance }} gets no frames from its camera." }

      - alert: FacewardCameraFrozen
        expr: |
          faceward_watch_last_frame_timestamp_seconds - faceward_watch_last_change_timestamp_seconds > 120
            and faceward_watch_camera_up == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The camera of {{ with $labels.door }}{{ . }} at {{ end }}{{ $labels.instance }} keeps sending the same picture." }

      - alert: FacewardDoorOffline
        expr: faceward_watch_online == 0 and faceward_watch_camera_up == 1
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ with $labels.door }}{{ . }} at {{ end }}{{ $labels.instance }} has a camera, but cannot open." }

      - alert: FacewardWatcherLosingDecisions
        expr: |
          sum by (instance, door) (increase(faceward_watch_failed_visits_total[10m])) > 2.5
            or sum by (instance, door) (increase(faceward_watch_messages_total{outcome="dropped"}[10m])) > 0
        labels: { severity: warning }
        annotations: { summary: "Decisions of {{ with $labels.door }}{{ . }} at {{ end }}{{ $labels.instance }} do not reach the lock." }
