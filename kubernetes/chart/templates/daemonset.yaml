{{- $nodePaths := dict }}
{{- range .Values.node.folders }}{{ $_ := set $nodePaths . "Directory" }}{{ end }}
{{- range .Values.node.files }}{{ $_ := set $nodePaths . "File" }}{{ end }}
{{- $secrets := dict }}
{{- with .Values.tlsSecret }}{{ $_ := set $secrets "tls" . }}{{ end }}
{{- with .Values.tokenSecret }}{{ $_ := set $secrets "token" . }}{{ end }}
{{- $user := .Values.podSecurityContext.runAsUser | required "podSecurityContext.runAsUser is needed, to own the state" | int }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "clockwarden.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "clockwarden.selector" . | nindent 6 }}
  updateStrategy:
    # No surge: two agents cannot share the ports or the state.
    rollingUpdate: { maxUnavailable: {{ .Values.maxUnavailable }} }
  template:
    metadata:
      labels: {{ include "clockwarden.labels" (list . .Values.podLabels) }}
      annotations: {{ include "clockwarden.strings" (mergeOverwrite dict .Values.commonAnnotations .Values.podAnnotations) }}
    spec:
      # Time daemons answer on the node's loopback.
      hostNetwork: true
      serviceAccountName: {{ .Values.serviceAccount.name | default (ternary .Release.Name "default" .Values.serviceAccount.create) | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      initContainers:
        # The kubelet makes a hostPath for root, and fsGroup does not apply to one. Only the owner may chmod.
        - name: own-state
          {{- include "clockwarden.image" . | nindent 10 }}
          command: [sh, -c, 'chown 0 "$0" && chmod 700 "$0" && chown {{ $user }} "$0"', /var/lib/clockwarden]
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL], add: [CHOWN] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/clockwarden }
      containers:
        - name: agent
          {{- include "clockwarden.image" . | nindent 10 }}
          args:
            - agent
            - --listen=127.0.0.1:{{ .Values.localPort }}
            - --listen=[$(NODE_IP)]:{{ .Values.port }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/clockwarden/tls/tls.crt
            - --tls-key=/etc/clockwarden/tls/tls.key
            {{- end }}
            {{- if .Values.tokenSecret }}
            - --token-file=/etc/clockwarden/token/token
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - name: CLOCKWARDEN_URL
              value: http://127.0.0.1:{{ .Values.localPort }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: http, containerPort: {{ .Values.port }} }
          # Never /healthz: a restart mends no clock, and a pod that is not ready cannot say why its clock is unsafe.
          readinessProbe:
            httpGet: &alive { host: 127.0.0.1, port: {{ .Values.localPort }}, path: /livez }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 6
          livenessProbe:
            httpGet: *alive
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/clockwarden }
            {{- if .Values.node.etc }}
            - { name: node-etc, mountPath: /node/etc, readOnly: true }
            {{- end }}
            {{- range $path, $_ := $nodePaths }}
            - { name: node-{{ sha256sum $path | trunc 8 }}, mountPath: {{ quote $path }}, readOnly: true }
            {{- end }}
            {{- range $name, $_ := $secrets }}
            - { name: {{ $name }}, mountPath: /etc/clockwarden/{{ $name }}, readOnly: true }
            {{- end }}
      volumes:
        - name: state
          hostPath: { path: {{ quote .Values.node.stateDir }}, type: DirectoryOrCreate }
        {{- if .Values.node.etc }}
        - name: node-etc
          hostPath: { path: /etc, type: Directory }
        {{- end }}
        {{- range $path, $type := $nodePaths }}
        - name: node-{{ sha256sum $path | trunc 8 }}
          hostPath: { path: {{ quote $path }}, type: {{ $type }} }
        {{- end }}
        {{- range $name, $secret := $secrets }}
        - name: {{ $name }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
