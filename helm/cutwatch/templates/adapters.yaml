{{- range $name, $adapter := .Values.adapters }}
{{- $this := list $ (printf "adapter-%s" $name) }}
{{- $metadata := include "cutwatch.metadata" $this | fromYaml }}
{{- $config := merge (dict "gateway" (include "cutwatch.gatewayAddress" $) "tls" "/tls") $adapter.config }}
{{- $settings := mergeOverwrite (deepCopy $.Values.defaults) (pick $adapter "nodeSelector" "tolerations" "affinity" "podAnnotations" "podLabels" | deepCopy) }}
{{- $ports := list }}
{{- range $connection := $config.connections }}
{{- if and $connection.listen (not (hasPrefix "127." $connection.listen)) }}
{{- $ports = append $ports (splitList ":" $connection.listen | last | int) }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  adapter.yaml: {{ toYaml $config | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  # Two at once would both write to the PLC.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "cutwatch.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (deepCopy $metadata.labels) $settings.podLabels | toJson }}
      annotations: {{ merge (dict "cutwatch/config" (toJson $config | sha256sum)) $settings.podAnnotations | toJson }}
    spec:
      {{- include "cutwatch.pod" (list $ $settings) | nindent 6 }}
      serviceAccountName: {{ include "cutwatch.name" $ }}
      containers:
        - name: adapter
          {{- include "cutwatch.image" (list $ "tools" ($adapter.image | default "")) | nindent 10 }}
          # The gateway may learn of its client only after it has started.
          args: [adapter, /config/adapter.yaml, --keep-trying]
          resources: {{ $adapter.resources | default (dict "requests" (dict "cpu" "100m" "memory" "192Mi")) | toJson }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
            {{- if $adapter.secret }}
            - {name: secret, mountPath: /secret, readOnly: true}
            {{- end }}
            {{- if $adapter.volume }}
            - {name: data, mountPath: /data}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "cutwatch.secret" (list $ (printf "client-adapter-%s" $name)) | quote }}
            defaultMode: 0440
        - {name: config, configMap: {name: {{ $metadata.name }}}}
        {{- with $adapter.secret }}
        - {name: secret, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
        {{- with $adapter.volume }}
        - {{ merge (dict "name" "data") . | toJson }}
        {{- end }}
{{- if $ports }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  type: {{ $adapter.serviceType | default "ClusterIP" }}
  {{- if ne ($adapter.serviceType | default "ClusterIP") "ClusterIP" }}
  externalTrafficPolicy: Local  # so that clientsFrom sees the PLC's own address
  {{- end }}
  selector:
    {{- include "cutwatch.selector" $this | nindent 4 }}
  ports:
    {{- range $ports }}
    - {name: tcp-{{ . }}, port: {{ . }}}
    {{- end }}
{{- end }}
{{- if $.Values.networkPolicy.enabled }}
{{- if and $ports (not $adapter.clientsFrom) }}
{{- fail (printf "adapters.%s listens; name who may connect in its clientsFrom." $name) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ toJson $metadata }}
spec:
  podSelector:
    matchLabels:
      {{- include "cutwatch.selector" $this | nindent 6 }}
  # Its devices may be anywhere, so only what comes in is limited.
  policyTypes: [Ingress]
  {{- with $ports }}
  ingress:
    - from: {{ toJson $adapter.clientsFrom }}
      ports:
        {{- range . }}
        - port: {{ . }}
        {{- end }}
  {{- end }}
{{- end }}
{{- end }}
