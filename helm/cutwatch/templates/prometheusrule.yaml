{{- if .Values.alertRules.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ merge (include "cutwatch.metadata" (list . "") | fromYaml) (pick .Values.alertRules "labels") | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "RELEASE" (include "cutwatch.series" .) | nindent 2 }}
{{- end }}
