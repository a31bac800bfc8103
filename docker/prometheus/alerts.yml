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

      - alert: SignserveSeesNobody
        expr: sum(signserve_streams_seeing_nobody) > 0
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: For half an hour, a stream has seen nobody. Its camera may be covered, turned away or in the dark.

      - record: signserve:unknown_share:1h
        expr: >
          sum(increase(signserve_captions_total{kind=~"unknown|no_match"}[1h]))
          / (sum(increase(signserve_captions_total{kind!="partial"}[1h])) >= 50)

      - alert: SignserveMoreUnknown
        expr: >
          signserve:unknown_share:1h > 0.2 + avg_over_time(signserve:unknown_share:1h[1d] offset 1h)
          or signserve:unknown_share:1h > 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >
            The share of signs that get no caption is 20 points above that of the day before, or over 70%.
            Check the cameras, the light and the vocabularies.
