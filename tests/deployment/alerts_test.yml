rule_files: [../../docker/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="signserve"}', values: 1x15 0x15}
      - {series: signserve_rate_share, values: 1x15 0.4x15}
      - {series: 'signserve_streams_rejected_total{reason="full"}', values: 0x15 1+1x15}
      - {series: 'signserve_requests_total{route="/predict", status="500"}', values: 0x15 1+1x15}
      - {series: 'signserve_frames_total{outcome="used"}', values: 0+900x31}
      - {series: 'signserve_frames_total{outcome="dropped"}', values: 0x15 300+300x15}
      - {series: 'signserve_frame_latency_seconds_bucket{le="0.1"}', values: 0+900x15 13500x15}
      - {series: 'signserve_frame_latency_seconds_bucket{le="0.5"}', values: 0+900x31}
      - {series: 'signserve_frame_latency_seconds_bucket{le="+Inf"}', values: 0+900x31}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 14m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 30m, exp_samples: [{labels: "{}", value: 6}]}
  - interval: 1m
    input_series:
      - {series: signserve_streams_seeing_nobody, values: 0x20 1x10 0x120 1x90}
      - {series: 'signserve_captions_total{kind="final"}', values: 0+9x150 1355+5x90}
      - {series: 'signserve_captions_total{kind="unknown"}', values: 0+1x150 155+5x90}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 31m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 150m, exp_samples: []}
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 210m
        exp_samples:
          - {labels: '{alertname="SignserveSeesNobody"}', value: 1}
          - {labels: '{alertname="SignserveMoreUnknown"}', value: 1}
