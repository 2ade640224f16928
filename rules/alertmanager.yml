# A whole Alertmanager config. Put your own receivers in place of the two webhooks.
# Written from rules/source/ by: npm run rules
route:
  receiver: clockwarden-ticket
  routes:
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
inhibit_rules:
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockRollback"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockUnsafeTooLong|ClockErrorBoundHigh|ClockLongSlew|ClockHostsDisagree|ClockCorrectionPending|ClockSmallRollback|ClockForwardStep|ClockRepeatedSteps"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockCorrectionPending"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockUnsafeTooLong|ClockErrorBoundHigh|ClockLongSlew|ClockHostsDisagree|ClockSourcesLost"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockNeverSynchronised"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockUnsafeTooLong|ClockTooFewSources|ClockHostsDisagree"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockTimeImplausible"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockUnsafeTooLong|ClockErrorBoundHigh|ClockLongSlew|ClockHostsDisagree|ClockForwardStep"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockChronydDown"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockErrorBoundHigh"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockDaemonDown"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockErrorBoundHigh"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockSourcesLost"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockErrorBoundHigh|ClockTooFewSources"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockReferenceLost"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockTooFewSources"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockUnsafeTooLong"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockErrorBoundHigh|ClockHostsDisagree"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockOftenUnsafe"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockErrorBoundHigh"
    equal:
      - job
      - instance
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockRollback"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockDisagreesWithPrometheus"
    equal:
      - job
  - source_matchers:
      - service="clockwarden"
      - alertname="ClockFleetRefusing"
    target_matchers:
      - service="clockwarden"
      - alertname=~"ClockUnsafeTooLong|ClockErrorBoundHigh|ClockLongSlew"
    equal:
      - job
receivers:
  - name: clockwarden-page
    webhook_configs:
      - url: http://127.0.0.1:5001/page
  - name: clockwarden-ticket
    webhook_configs:
      - url: http://127.0.0.1:5001/ticket
