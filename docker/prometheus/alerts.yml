groups:
  - name: signserve
    rules:
      - alert: SignserveDown
        expr: up{job="signserve"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, or refuses Prometheus's API key.

      - alert: SignserveFailing
        expr: >
          sum(increase(signserve_requests_total{status=~"500|507"}[5m])) > 0
          or sum(increase(signserve_streams_rejected_total{reason="internal"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Requests or streams fail, or the disk is full. The log has the cause.

      - alert: SignserveTurningAway
        expr: >
          sum(increase(signserve_streams_rejected_total{reason="full"}[5m])) > 0
          or sum(increase(signserve_requests_total{status="503", route!="/readyz"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Streams or clips are refused for want of room. Add cores or replicas.

      - alert: SignserveSaturated
        expr: avg_over_time(signserve_rate_share[5m]) < 0.65
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Streams are held below 10 frames a second, which costs accuracy. Add cores or replicas.

      - alert: SignserveSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(signserve_frame_latency_seconds_bucket[5m]))) > 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: One frame in twenty waits over 150 ms for its answer.

      - alert: SignserveDroppingFrames
        expr: sum(rate(signserve_frames_total{outcome="dropped"}[5m])) / sum(rate(signserve_frames_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of frames are dropped. The server is overloaded, or a client ignores `rate`.
