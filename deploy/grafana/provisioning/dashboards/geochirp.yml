apiVersion: 1
providers:
  - name: geochirp
    folder: geochirp
    type: file
    options: { path: /etc/grafana/dashboards }
