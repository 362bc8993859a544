# Prometheus rules for `streamnb consume --http` and `streamnb serve`. docs/monitoring.md says what to do about each.
groups:
  - name: streamnb
    rules:
      - alert: StreamnbDown
        # A target that was streamnb does not answer, or a job has no such target left, as when its pods are gone.
        expr: >
          max by (job, instance) (up == 0 and on (job, instance) last_over_time(streamnb_events_total[7d]))
          or (
            count by (job) (last_over_time(streamnb_events_total[1d]))
            unless on (job) (streamnb_events_total or up == 0)
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.instance $labels.job }} is down, so no other alert can fire for it"

      - alert: StreamnbFallingBehind
        # Over a minute's work is waiting, and no less than a quarter of an hour ago: a backlog that shrinks is fine.
        expr: >
          streamnb_lag > 60 * rate(streamnb_events_total[5m])
          and streamnb_lag >= streamnb_lag offset 15m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} records unread, and is not catching up"

      - alert: StreamnbCheckpointStale
        # Raise this if --checkpoint-interval is over a minute.
        expr: streamnb_checkpoint_age_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has saved nothing for {{ $value | humanizeDuration }}"

      - alert: StreamnbRejectingRecords
        expr: >
          rate(streamnb_rejected_total[10m]) / ignoring (cause) group_left rate(streamnb_events_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejects {{ $value | humanizePercentage }} of records as {{ $labels.cause }}"

      - alert: StreamnbQualityFalling
        expr: streamnb_quality_has_fallen == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} predicts far worse than it usually does"

      - alert: StreamnbWorseThanYesterday
        # Errors are over 1.5 times the day before, plus two points. `>= 0` leaves out the NaN of a restart.
        expr: >
          1 - streamnb_recent_accuracy
          > 0.02 + 1.5 * (1 - avg_over_time((streamnb_recent_accuracy >= 0)[1d:5m] offset 1h))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets {{ $value | humanizePercentage }} wrong, far more than the day before"

      - alert: StreamnbReplicaStale
        expr: streamnb_model_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves an old model, since it cannot read the newer one"
