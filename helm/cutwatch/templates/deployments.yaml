{{- $release := include "cutwatch.name" . }}
{{- $services := include "cutwatch.services" . | fromJson }}
{{- range $name, $service := $services }}
{{- $this := list $ $name }}
{{- $isGateway := eq $name "gateway" }}
{{- if $isGateway }}{{ $service = include "cutwatch.besideStore" (list $ $service) | fromJson }}{{ end }}
{{- $isNetwork := has $name (list "cnn-quality" "roughlstm-anomaly") }}
{{- $hasSidecar := and $isNetwork (eq $service.runtime "torchserve") }}
{{- $hasTokens := and $isGateway (include "cutwatch.hasTokens" $) }}
{{- $bundles := ternary $.Values.bundles (dict) $isGateway }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cutwatch.metadata" $this | nindent 2 }}
spec:
  {{- /* If the chart set it unasked, Helm 4 would refuse to upgrade after `kubectl scale`. */}}
  {{- if not (or (kindIs "invalid" $service.replicas) $service.autoscaling.enabled) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "cutwatch.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "cutwatch.labels" $this | fromYaml) $service.podLabels | toJson }}
      annotations: {{ toJson $service.podAnnotations }}
    spec:
      {{- include "cutwatch.pod" (list $ $service) | nindent 6 }}
      serviceAccountName: {{ $release }}{{ if $isGateway }}-gateway{{ end }}
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 15 }}
      topologySpreadConstraints:
        {{- with $service.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "cutwatch.selector" $this | nindent 14 }}
        {{- end }}
      {{- if $bundles.image }}
      initContainers:
        - name: bundles
          {{- include "cutwatch.image" (list $ "" $bundles.image) | nindent 10 }}
          command: [cp, -RL, {{ printf "%s/." $bundles.imagePath | quote }}, /copied-bundles]
          resources: {{ toJson $.Values.jobs.resources }}
          volumeMounts: [{name: bundles, mountPath: /copied-bundles}]
      {{- else if $hasSidecar }}
      initContainers:
        - name: torchserve
          {{- include "cutwatch.image" (list $ "torchserve" $.Values.torchserve.image) | nindent 10 }}
          restartPolicy: Always
          resources: {{ toJson $.Values.torchserve.resources }}
          {{- /* It listens on loopback only, which the kubelet cannot reach. */}}
          startupProbe:
            exec: {command: [bash, -c, ": < /dev/tcp/127.0.0.1/7070"]}
            periodSeconds: 1
            failureThreshold: 300
          volumeMounts:
            - {name: store, mountPath: /store}
            - {name: tmp, mountPath: /tmp}
      {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "cutwatch.image" (list $ $name $service.image) | nindent 10 }}
          args:
            - --listen=0.0.0.0:50443
            - --tls=/tls
            - --ops-host=$(POD_IP)
            - --health-port=50480
            - --drain={{ $.Values.drainSeconds }}
            {{- if $isGateway }}
            - --config=/config/cutwatch.yaml
            - --metrics-port=9464
            {{- range $other := keys $services | sortAlpha }}
            {{- if eq $.Values.discovery "dns" }}
            - --replica={{ $other }}={{ $release }}-{{ $other }}.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}.:50443
            {{- else }}
            - --replica={{ $other }}=kubernetes:{{ $release }}-{{ $other }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- if $hasTokens }}
            - --token-port=50444
            {{- end }}
            {{- if $isNetwork }}
            - --runtime={{ $service.runtime }}
            - --threads={{ $service.threads }}
            {{- end }}
            {{- if $hasSidecar }}
            - --torchserve-store=/store
            {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- if $isGateway }}
            {{- include "cutwatch.storeEnv" $ | nindent 12 }}
            {{- end }}
            {{- range $key, $value := $service.env }}
            - {{ merge (dict "name" $key) (kindIs "map" $value | ternary $value (dict "value" (toString $value))) | toJson }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50443}
            - {name: health, containerPort: 50480}
            {{- if $isGateway }}
            - {name: metrics, containerPort: 9464}
            {{- end }}
            {{- if $hasTokens }}
            - {name: token, containerPort: 50444}
            {{- end }}
          startupProbe:
            grpc: {port: 50480, service: alive}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 50480, service: alive}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50480}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $service.resources }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $isGateway }}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: state, mountPath: /state}
            {{- end }}
            {{- if or $bundles.volume $bundles.image }}
            - {name: bundles, mountPath: /bundles, readOnly: true}
            {{- end }}
            {{- if $hasSidecar }}
            - {name: store, mountPath: /store}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: tls
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: {{ include "cutwatch.secret" $this | quote }}}
              {{- if and $hasTokens $.Values.tokens.existingSecret }}
              - secret:
                  name: {{ $.Values.tokens.existingSecret | quote }}
                  items: [{key: token.key, path: token.key}]
              {{- end }}
        {{- if $isGateway }}
        - {name: config, configMap: {name: {{ $release }}}}
        - {{ merge (dict "name" "state") (include "cutwatch.stateVolume" $ | fromYaml) | toJson }}
        {{- end }}
        {{- if or $bundles.volume $bundles.image }}
        - {{ merge (dict "name" "bundles") ($bundles.volume | default (dict "emptyDir" (dict))) | toJson }}
        {{- end }}
        {{- if $hasSidecar }}
        - {name: store, emptyDir: {}}
        {{- end }}
{{- end }}
