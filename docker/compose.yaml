# SIGNSERVE_API_KEY=... docker compose -f docker/compose.yaml up
# The page is on port 8000, the dashboard on 3000 and the alerts on 9090, all for this machine alone.
name: signserve

services:
  signserve:
    build:
      context: ..
      target: cpu
    environment:
      SIGNSERVE_API_KEY: ${SIGNSERVE_API_KEY:?set it to a long random text}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["vocabularies:/data", /tmp] # large uploads are spooled there
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    # The variable may list several keys, and Prometheus must send one.
    entrypoint: [sh, -c, 'cut -d, -f1 /run/secrets/api_key > /tmp/api_key && exec prometheus "$$@"', sh]
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    secrets: [api_key]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_ADMIN_PASSWORD: ${SIGNSERVE_API_KEY}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/signserve.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    restart: unless-stopped

secrets:
  api_key:
    environment: SIGNSERVE_API_KEY

volumes:
  vocabularies:
  metrics:
