# Paste this first under route.routes, and name your own receivers in it.
# Written from rules/source/ by: npm run rules
- matchers:
    - service="clockwarden"
  receiver: clockwarden-ticket
  group_by:
    - alertname
    - job
  group_wait: 1m
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers:
        - severity="critical"
      receiver: clockwarden-page
      group_wait: 15s
      repeat_interval: 4h
