# For `promtool test rules`. In each case one instance is in trouble, and the others only look so.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="a",instance="dead"}', values: 1x5 0x20}
      - {series: 'streamnb_events_total{job="a",instance="dead"}', values: 7x5 stale}
      - {series: 'up{job="a",instance="restarted"}', values: 1x18 0 1x6}
      - {series: 'streamnb_events_total{job="a",instance="restarted"}', values: 7x18 stale 0x6}
      - {series: 'streamnb_events_total{job="a",instance="replaced"}', values: 7x5 stale}
      - {series: 'streamnb_events_total{job="gone",instance="pod"}', values: 7x5 stale}
      - {series: 'up{job="database",instance="not-ours"}', values: 0x25}
    alert_rule_test:
      - eval_time: 19m
        alertname: StreamnbDown
        exp_alerts:
          - exp_labels: {job: a, instance: dead, severity: critical}
            exp_annotations: {summary: "dead is down, so no other alert can fire for it"}
          - exp_labels: {job: gone, severity: critical}
            exp_annotations: {summary: "gone is down, so no other alert can fire for it"}

  - interval: 1m
    input_series:
      - {series: 'streamnb_lag{instance="behind"}', values: 0+1000x40}
      - {series: 'streamnb_events_total{instance="behind"}', values: 0+600x40}
      - {series: 'streamnb_lag{instance="catching-up"}', values: 90000-1000x40}
      - {series: 'streamnb_events_total{instance="catching-up"}', values: 0+600x40}
      - {series: 'streamnb_lag{instance="busy"}', values: 5000x40}
      - {series: 'streamnb_events_total{instance="busy"}', values: 0+600000x40}
      - {series: 'streamnb_lag{instance="idle"}', values: 0x40}
      - {series: 'streamnb_events_total{instance="idle"}', values: 7x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: StreamnbFallingBehind
        exp_alerts:
          - exp_labels: {instance: behind, severity: warning}
            exp_annotations: {summary: "behind has 30000 records unread, and is not catching up"}

  - interval: 1m
    input_series:
      - {series: 'streamnb_checkpoint_age_seconds{instance="stale"}', values: 0+60x20}
      - {series: 'streamnb_checkpoint_age_seconds{instance="current"}', values: 4x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: StreamnbCheckpointStale
        exp_alerts:
          - exp_labels: {instance: stale, severity: critical}
            exp_annotations: {summary: "stale has saved nothing for 15m 0s"}

  - interval: 1m
    input_series:
      - {series: 'streamnb_events_total{instance="one"}', values: 0+1000x30}
      - {series: 'streamnb_rejected_total{instance="one",cause="not_json"}', values: 0+50x30}
      - {series: 'streamnb_rejected_total{instance="one",cause="bad_label"}', values: 0+1x30}
      - {series: 'streamnb_events_total{instance="idle"}', values: 9x30}
      - {series: 'streamnb_rejected_total{instance="idle",cause="not_json"}', values: 9x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: StreamnbRejectingRecords
        exp_alerts:
          - exp_labels: {instance: one, cause: not_json, severity: warning}
            exp_annotations: {summary: "one rejects 5% of records as not_json"}

  - interval: 5m
    input_series:
      - {series: 'streamnb_recent_accuracy{instance="falling"}', values: 0.9x10 NaN 0.9x24 0.75x12}
      - {series: 'streamnb_recent_accuracy{instance="always-hard"}', values: 0.6x48}
      - {series: 'streamnb_recent_accuracy{instance="wobbling"}', values: 0.995x36 0.985x12}
    alert_rule_test:
      - eval_time: 220m
        alertname: StreamnbWorseThanYesterday
        exp_alerts:
          - exp_labels: {instance: falling, severity: warning}
            exp_annotations: {summary: "falling gets 25% wrong, far more than the day before"}

  - interval: 1m
    input_series:
      - {series: 'streamnb_quality_has_fallen{instance="falling"}', values: 0x3 1x7}
      - {series: 'streamnb_quality_has_fallen{instance="blip"}', values: 0x9 1}
      - {series: 'streamnb_model_stale{instance="stale"}', values: 0x3 1x7}
      - {series: 'streamnb_model_stale{instance="recovered"}', values: 1x7 0x3}
    alert_rule_test:
      - eval_time: 10m
        alertname: StreamnbQualityFalling
        exp_alerts:
          - exp_labels: {instance: falling, severity: warning}
            exp_annotations: {summary: "falling predicts far worse than it usually does"}
      - eval_time: 10m
        alertname: StreamnbReplicaStale
        exp_alerts:
          - exp_labels: {instance: stale, severity: warning}
            exp_annotations: {summary: "stale serves an old model, since it cannot read the newer one"}
