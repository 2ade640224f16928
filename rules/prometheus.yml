# A whole Prometheus config. A remote agent is at HOST:9724, with the remote-scraper drop-in.
# Written from rules/source/ by: npm run rules
rule_files:
  - clockwarden.rules.yml
alerting:
  alertmanagers:
    - static_configs:
        - targets:
            - 127.0.0.1:9093
scrape_configs:
  - job_name: clockwarden
    scrape_interval: 15s
    scrape_timeout: 5s
    static_configs:
      - targets:
          - 127.0.0.1:9723
