{{- if .Values.users }}
{{- $this := list . "page" }}
{{- $page := .Values.page }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cutwatch.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $page.replicas }}
  selector:
    matchLabels:
      {{- include "cutwatch.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "cutwatch.labels" $this | fromYaml) .Values.defaults.podLabels | toJson }}
      annotations: {{ toJson .Values.defaults.podAnnotations }}
    spec:
      {{- include "cutwatch.pod" (list . .Values.defaults) | nindent 6 }}
      serviceAccountName: {{ include "cutwatch.name" . }}
      containers:
        - name: page
          {{- include "cutwatch.image" (list . "gateway" (include "cutwatch.services" . | fromJson).gateway.image) | nindent 10 }}
          command: [cutwatch, serve, page]
          args:
            {{- include "cutwatch.clientArgs" . | nindent 12 }}
            - --listen=0.0.0.0:50080
            - --config=/config/cutwatch.yaml
          ports: [{name: https, containerPort: 50080}]
          readinessProbe:
            httpGet: {port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $page.resources }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "cutwatch.secret" (list . "gateway") | quote }}
            defaultMode: 0440
            items: [{key: ca.crt, path: ca.crt}, {key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - {name: config, configMap: {name: {{ include "cutwatch.name" . }}}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "cutwatch.metadata" $this | nindent 2 }}
  annotations: {{ toJson $page.service.annotations }}
spec:
  type: {{ $page.service.type }}
  selector:
    {{- include "cutwatch.selector" $this | nindent 4 }}
  ports:
    - name: https
      port: {{ $page.service.port }}
      targetPort: https
      appProtocol: https
      {{- with $page.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
