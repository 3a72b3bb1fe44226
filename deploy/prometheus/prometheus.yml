# Each replica is scraped directly: nginx closes /metrics.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: vedette
    scrape_interval: 15s
    authorization:
      # Holds the services' VEDETTE_METRICS_TOKEN.
      credentials_file: metrics_token
    static_configs:
      - targets: ["127.0.0.1:4001", "127.0.0.1:4002"]
        labels: {service: intel}
      - targets: ["127.0.0.1:4011", "127.0.0.1:4012"]
        labels: {service: fleet}
      - targets: ["127.0.0.1:4021", "127.0.0.1:4022"]
        labels: {service: account}
