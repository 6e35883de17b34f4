{{- range $name, $service := include "cutwatch.services" . | fromJson }}
{{- if $service.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "cutwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $service.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "cutwatch.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
