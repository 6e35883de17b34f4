{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ merge (include "cutwatch.metadata" (list . "") | fromYaml) (pick .Values.serviceMonitor "labels") | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "cutwatch.selector" (list . "gateway") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      honorLabels: true  # else the operator's own `service` label replaces ours
{{- end }}
