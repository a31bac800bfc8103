apiVersion: 1
providers:
  - name: signserve
    type: file
    options:
      path: /etc/grafana/dashboards
