global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: signserve
    authorization:
      credentials_file: /tmp/api_key # written by the entrypoint in compose.yaml
    # One address, however many workers or replicas are behind it: each answers with the totals of all.
    static_configs:
      - targets: ["signserve:8000"]
