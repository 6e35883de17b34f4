{{- $service := .Values.service }}
apiVersion: v1
kind: Service
metadata:
  {{- include "cutwatch.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  selector:
    {{- include "cutwatch.selector" (list . "gateway") | nindent 4 }}
  ports:
    - name: grpc
      port: {{ $service.port }}
      targetPort: grpc
      appProtocol: tcp  # so that a mesh leaves our TLS alone
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
    {{- if include "cutwatch.hasTokens" . }}
    - name: token
      port: {{ $service.tokenPort }}
      targetPort: token
      appProtocol: tcp
      {{- with $service.tokenNodePort }}
      nodePort: {{ . }}
      {{- end }}
    {{- end }}
{{- range $name, $_ := include "cutwatch.services" . | fromJson }}
---
# Only lists the pods. Each tells the gateway itself when it is ready, and when it leaves.
apiVersion: v1
kind: Service
metadata:
  {{- include "cutwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "cutwatch.selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: grpc, port: 50443, appProtocol: tcp}
    {{- if eq $name "gateway" }}
    - {name: metrics, port: 9464}
    {{- end }}
{{- end }}
