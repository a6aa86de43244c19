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

  - name: a stream that its door ends early or leaves idle is no failure
    interval: 1m
    input_series:
      - { series: 'faceward_decisions_total{decision="MATCH"}', values: 0+100x30 }
      - { series: 'faceward_calls_total{method="Verify", code="INVALID_ARGUMENT"}', values: 0+5x30 }
      - { series: 'faceward_calls_total{method="IdentifyStream", code="DEADLINE_EXCEEDED"}', values: 0+50x30 }
      - { series: 'faceward_calls_total{method="IdentifyStream", code="CANCELLED"}', values: 0+50x30 }
      - { series: 'faceward_calls_total{method="Identify", code="FAILED_PRECONDITION"}', values: 0x15 20+20x14 }
    alert_rule_test:
      - { alertname: FacewardDoorCallsFailing, eval_time: 15m }
      - alertname: FacewardDoorCallsFailing
        eval_time: 28m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Over 5% of the doors' calls get no decision." }

  - name: doors fail even if no decision was ever made
    interval: 1m
    input_series:
      - { series: 'faceward_calls_total{method="Identify", code="DEADLINE_EXCEEDED"}', values: 1+1x10 }
    alert_rule_test:
      - alertname: FacewardDoorCallsFailing
        eval_time: 10m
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

  - name: each queue is held to its own limit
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
            exp_annotations: { summary: "The door queue of a is nearly full." }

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

  - name: a dirty camera shows, but neither attacks nor a quiet door's few bad pictures
    interval: 1m
    input_series:
      - { series: 'faceward_unusable_pictures_total{key="dirty", reason="BLURRED"}', values: 0+1x60 }
      - { series: 'faceward_unusable_pictures_total{key="clean", reason="BLURRED"}', values: 0+1x60 }
      - { series: 'faceward_unusable_pictures_total{key="quiet", reason="BLURRED"}', values: 0+0.2x60 }
      - { series: 'faceward_unusable_pictures_total{key="attacked", reason="NOT_LIVE"}', values: 0+2x60 }
      - { series: 'faceward_decisions_total{key="attacked", decision="UNUSABLE"}', values: 0+2x60 }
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

  - name: a replica may take a few minutes to start
    interval: 1m
    input_series:
      - { series: 'faceward_ready{instance="a"}', values: 0x3 1x5 0x10 }
    alert_rule_test:
      - { alertname: FacewardReplicaNotReady, eval_time: 3m }
      - alertname: FacewardReplicaNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "a runs, but is not ready for doors." }

  - name: a lock that lasts is told
    interval: 1m
    input_series:
      - { series: 'faceward_database_locked{instance="a"}', values: 0 1 0 1 1 }
    alert_rule_test:
      - { alertname: FacewardDatabaseLocked, eval_time: 2m }
      - alertname: FacewardDatabaseLocked
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a cannot write, because another process has locked SQLite." }

  - name: purges are held until they are released
    interval: 1m
    input_series:
      - { series: 'faceward_purges_held{instance="a"}', values: 0 0 1 1 1 0 }
    alert_rule_test:
      - { alertname: FacewardPurgesHeld, eval_time: 1m }
      - alertname: FacewardPurgesHeld
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "The clock of a has leapt, so it purges nothing." }
      - { alertname: FacewardPurgesHeld, eval_time: 5m }

  - name: a collection whose model one replica lacks is shut, whatever its interval
    interval: 1m
    input_series:
      - { series: 'faceward_collection_shut{instance="a", collection="staff"}', values: 0x20 }
      - { series: 'faceward_collection_shut{instance="b", collection="staff"}', values: 1x20 }
      - { series: 'faceward_interval_low{instance="b", collection="staff"}', values: 0.5x20 }
    alert_rule_test:
      - { alertname: FacewardCollectionShut, eval_time: 10m }
      - alertname: FacewardCollectionShut
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, collection: staff }
            exp_annotations: { summary: "staff holds people but can match nobody." }

  - name: five attacks over two replicas are a run, but not two, nor a busy door's usual refusals
    interval: 1m
    input_series:
      - { series: 'faceward_liveness_checks_total{instance="a", key="back", liveness="NOT_LIVE"}', values: 0x9 3x10 }
      - { series: 'faceward_liveness_checks_total{instance="b", key="back", liveness="NOT_LIVE"}', values: 0x9 2x10 }
      - { series: 'faceward_liveness_checks_total{key="side", liveness="NOT_LIVE"}', values: 0x9 2x10 }
      - { series: 'faceward_liveness_checks_total{key="busy", liveness="NOT_LIVE"}', values: 0+2x20 }
      - { series: 'faceward_liveness_checks_total{key="busy", liveness="LIVE"}', values: 0+98x20 }
    alert_rule_test:
      - { alertname: FacewardRunOfAttacks, eval_time: 9m }
      - alertname: FacewardRunOfAttacks
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, key: back }
            exp_annotations: { summary: "Someone may be showing photos or a screen to back." }
      - { alertname: FacewardRunOfAttacks, eval_time: 20m }

  - name: a view that changes is told at once, also if it is soon back
    interval: 1m
    input_series:
      - { series: 'faceward_door_view_changed{key="back"}', values: 0x4 1 0x10 }
    alert_rule_test:
      - { alertname: FacewardViewChanged, eval_time: 4m }
      - alertname: FacewardViewChanged
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, key: back }
            exp_annotations: { summary: "The camera of back was turned or covered." }
      - { alertname: FacewardViewChanged, eval_time: 12m }

  - name: a banned person is told at once, and a restart is nobody
    interval: 1m
    input_series:
      - { series: 'faceward_banned_people_total', values: 0x4 1x9 0x5 }
    alert_rule_test:
      - { alertname: FacewardBannedPerson, eval_time: 4m }
      - alertname: FacewardBannedPerson
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "A banned person was recognised." }
      - { alertname: FacewardBannedPerson, eval_time: 16m }

  - name: a door that refuses a fifth shows, but neither one at 2% nor a quiet one
    interval: 1m
    input_series:
      - { series: 'faceward_liveness_checks_total{key="dark", liveness="NOT_LIVE"}', values: 0+0.2x90 }
      - { series: 'faceward_liveness_checks_total{key="dark", liveness="LIVE"}', values: 0+0.8x90 }
      - { series: 'faceward_liveness_checks_total{key="front", liveness="NOT_LIVE"}', values: 0+0.1x90 }
      - { series: 'faceward_liveness_checks_total{key="front", liveness="LIVE"}', values: 0+4.9x90 }
      - { series: 'faceward_liveness_checks_total{key="quiet", liveness="NOT_LIVE"}', values: 0x30 6x60 }
    alert_rule_test:
      - { alertname: FacewardDoorRefusesTooMany, eval_time: 20m }
      - alertname: FacewardDoorRefusesTooMany
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, key: dark }
            exp_annotations: { summary: "dark refuses over 10% of faces as not live." }

  - name: a watcher is down whether it fails its scrape or leaves DNS, but may restart
    interval: 1m
    input_series:
      - { series: 'up{job="faceward-watch", instance="failing"}', values: 1x4 0x10 }
      - { series: 'up{job="faceward-watch", instance="gone"}', values: 1x4 stale }
      - { series: 'up{job="faceward-watch", instance="restarted"}', values: 1 0 stale 1x12 }
    alert_rule_test:
      - { alertname: FacewardWatcherDown, eval_time: 2m }
      - alertname: FacewardWatcherDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical, job: faceward-watch, instance: failing }
            exp_annotations: { summary: "failing is not running, so its doors stay shut." }
          - exp_labels: { severity: critical, job: faceward-watch, instance: gone }
            exp_annotations: { summary: "gone is not running, so its doors stay shut." }

  - name: a watcher that waits for its server does not blame its camera
    interval: 1m
    input_series:
      - { series: 'faceward_watch_server_up{instance="waiting"}', values: 0x5 }
      - { series: 'faceward_watch_frames_total{instance="waiting"}', values: 0x5 }
      - { series: 'faceward_watch_camera_up{instance="waiting"}', values: 0x5 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="waiting"}', values: 0x5 }
      - { series: 'faceward_watch_server_up{instance="unplugged"}', values: 1x5 }
      - { series: 'faceward_watch_frames_total{instance="unplugged"}', values: 0x5 }
      - { series: 'faceward_watch_camera_up{instance="unplugged"}', values: 0x5 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="unplugged"}', values: 0x5 }
    alert_rule_test:
      - { alertname: FacewardWatcherWaiting, eval_time: 1m }
      - alertname: FacewardWatcherWaiting
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: waiting }
            exp_annotations: { summary: "waiting has not reached the server since it started." }
      - alertname: FacewardCameraDead
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: unplugged }
            exp_annotations: { summary: "unplugged gets no frames from its camera." }

  - name: a watcher that takes no more frames shows, but not a short reconnection
    interval: 1m
    input_series:
      - { series: 'faceward_watch_server_up{instance="stuck"}', values: 1x10 }
      - { series: 'faceward_watch_frames_total{instance="stuck"}', values: 9x10 }
      - { series: 'faceward_watch_camera_up{instance="stuck"}', values: 1x10 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="stuck"}', values: 0+60x3 180x6 }
      - { series: 'faceward_watch_server_up{instance="well"}', values: 1x10 }
      - { series: 'faceward_watch_frames_total{instance="well"}', values: 0+900x10 }
      - { series: 'faceward_watch_camera_up{instance="well"}', values: 1 1 0 1x7 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="well"}', values: 0+60x10 }
    alert_rule_test:
      - { alertname: FacewardCameraDead, eval_time: 3m }
      - alertname: FacewardCameraDead
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, instance: stuck }
            exp_annotations: { summary: "stuck gets no frames from its camera." }

  - name: a picture that stops changing is frozen
    interval: 1m
    input_series:
      - { series: 'faceward_watch_camera_up{instance="frozen"}', values: 1x10 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="frozen"}', values: 0+60x10 }
      - { series: 'faceward_watch_last_change_timestamp_seconds{instance="frozen"}', values: 0+60x3 180x6 }
      - { series: 'faceward_watch_camera_up{instance="well"}', values: 1x10 }
      - { series: 'faceward_watch_last_frame_timestamp_seconds{instance="well"}', values: 0+60x10 }
      - { series: 'faceward_watch_last_change_timestamp_seconds{instance="well"}', values: 0+60x10 }
    alert_rule_test:
      - { alertname: FacewardCameraFrozen, eval_time: 5m }
      - alertname: FacewardCameraFrozen
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, instance: frozen }
            exp_annotations: { summary: "The camera of frozen keeps sending the same picture." }

  - name: a site's door that is offline is named, unless its camera has an alert of its own
    interval: 1m
    input_series:
      - { series: 'faceward_watch_online{instance="site", door="refused"}', values: 0x5 }
      - { series: 'faceward_watch_camera_up{instance="site", door="refused"}', values: 1x5 }
      - { series: 'faceward_watch_online{instance="site", door="blind"}', values: 0x5 }
      - { series: 'faceward_watch_camera_up{instance="site", door="blind"}', values: 0x5 }
      - { series: 'faceward_watch_online{instance="site", door="well"}', values: 1 0 1x3 }
      - { series: 'faceward_watch_camera_up{instance="site", door="well"}', values: 1x5 }
    alert_rule_test:
      - alertname: FacewardDoorOffline
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: site, door: refused }
            exp_annotations: { summary: "refused at site has a camera, but cannot open." }

  - name: three failed visits or one dropped message are told, but not two failed visits
    interval: 1m
    input_series:
      - { series: 'faceward_watch_failed_visits_total{instance="a"}', values: 0x10 3x5 }
      - { series: 'faceward_watch_failed_visits_total{instance="b"}', values: 0x10 2x5 }
      - { series: 'faceward_watch_messages_total{instance="c", outcome="dropped"}', values: 0x10 1x5 }
      - { series: 'faceward_watch_messages_total{instance="b", outcome="sent"}', values: 0+5x15 }
    alert_rule_test:
      - { alertname: FacewardWatcherLosingDecisions, eval_time: 10m }
      - alertname: FacewardWatcherLosingDecisions
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "Decisions of a do not reach the lock." }
          - exp_labels: { severity: warning, instance: c }
            exp_annotations: { summary: "Decisions of c do not reach the lock." }

  - name: the autoscaler sees only doors, and at most two calls of a replica that is swamped
    interval: 1m
    input_series:
      - { series: 'faceward_lane_work_seconds_total{instance="a", lane="door"}', values: 0+30x5 }
      - { series: 'faceward_lane_work_seconds_total{instance="a", lane="enroll"}', values: 0+240x5 }
      - { series: 'faceward_lane_work_seconds_total{instance="b", lane="door"}', values: 0+3000x5 }
    promql_expr_test:
      - expr: faceward:door_load
        eval_time: 5m
        exp_samples: [{ labels: "faceward:door_load", value: 2.5 }]
