image:
  # Where you pushed the result of "npm run image". Required.
  repository: ""
  # The chart's appVersion, if empty. To pin it, write TAG@sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More flags of "clockwarden agent", such as --settle=60s or --witness=ntp1.example.com.
args: []
# More variables for the agent, as in a container's env: [{ name: CLOCKWARDEN_SETTLE, value: 60s }].
extraEnv: []

# On every object, and on the pods.
commonLabels: {}
commonAnnotations: {}

# The agent has no rights and no token. The account is for policies, such as OpenShift's, that are granted by its name.
serviceAccount:
  create: true
  # If empty, the release's name; or "default", if none is created.
  name: ""
  annotations: {}

# On the node's address, for the Service and Prometheus.
port: 9724
# On the node's loopback, for the probes, "kubectl exec" and the node's own programs.
localPort: 9723

node:
  # The events, a running hold-down and the last good measurement outlive the pod here.
  # The folder is given to the agent's user, so its name must hold "clockwarden".
  stateDir: /var/lib/clockwarden-pod
  # Mounts the node's /etc read-only, for chrony's config. Without that, the agent cannot tell which servers it may ask.
  etc: true
  # Mounted read-only at the same paths: more of chrony's config, or the socket of another time daemon. Every node must have them.
  folders: []
  files: []

# Secrets in the release's namespace, for "port". The agent follows changes to them.
# Its keys are tls.crt, tls.key and, for the PodMonitor, ca.crt. The certificate must name RELEASE.NAMESPACE.svc.
tlsSecret: ""
# Its key is token.
tokenSecret: ""

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
podMonitor:
  enabled: false
  labels: {}
rules:
  enabled: false
  labels: {}
  # Where you serve docs/runbooks.md. If empty, alerts carry a file:// path.
  runbookUrl: ""
  # In seconds, such as { accuracy: 0.05 }. docs/alerts.md lists them.
  thresholds: {}
  # How long an alert waits before it fires, such as { ClockAgentDown: 15m }.
  for: {}
  # Alerts to leave out, such as [ClockPaused].
  disabled: []
# A ConfigMap for Grafana's sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"

# A node with no agent starts no guarded work. So it runs on all of them, is evicted last, and has no CPU limit.
priorityClassName: system-node-critical
# Permits that class in this namespace, as GKE demands. Set it to false if you may not create a ResourceQuota.
resourceQuota: true
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
resources:
  requests: { cpu: 10m, memory: 128Mi }
  limits: { memory: 256Mi }
maxUnavailable: 10%
podLabels: {}
podAnnotations: {}
podSecurityContext:
  # The system bus refuses a user that the node does not know, and every node knows this one.
  runAsUser: 65534
  runAsGroup: 65534
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
