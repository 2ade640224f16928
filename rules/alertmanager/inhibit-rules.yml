# Paste these under inhibit_rules.
# Written from rules/source/ by: npm run rules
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
