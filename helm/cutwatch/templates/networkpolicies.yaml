{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $ours := dict "podSelector" (dict "matchLabels" (include "cutwatch.selector" (list . "") | fromYaml)) }}
{{- $gateways := dict "podSelector" (dict "matchLabels" (include "cutwatch.selector" (list . "gateway") | fromYaml)) }}
{{- $dns := `{ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5353, protocol: UDP}, {port: 5353}]}` }}
{{- $clients := .Values.loadtest.enabled | ternary (list "test" "loadtest") (list "test") }}
{{- $clients = .Values.users | empty | ternary $clients (append $clients "page") }}
{{- $backups := .Values.store.backup.volume | empty | ternary list (list "backup" "restore") }}
{{- $storePorts := list }}
{{- range .Values.store.postgres.existingSecret | empty | ternary list $policy.storePorts }}
{{- $storePorts = append $storePorts (dict "port" .) }}
{{- end }}
{{- range $name := concat (include "cutwatch.services" . | fromJson | keys | sortAlpha) $clients $backups }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cutwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cutwatch.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if eq $name "gateway" }}
  ingress:
    - ports: [{port: 50443}, {port: 50444}]
      {{- with $policy.clientsFrom }}
      from: {{ append . $ours | toJson }}
      {{- end }}
    {{- with $policy.metricsFrom }}
    - {ports: [{port: 9464}], from: {{ toJson . }}}
    {{- end }}
  egress:
    - {ports: [{port: 50443}], to: [{{ toJson $ours }}]}
    - {{ $dns }}
    {{- if eq $.Values.discovery "endpointSlices" }}
    {{- include "cutwatch.apiEgress" $ | nindent 4 }}
    {{- end }}
    {{- with $storePorts }}
    - ports: {{ toJson . }}
    {{- end }}
    {{- with $policy.gatewayEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- else if has $name $backups }}
  {{- with $storePorts }}
  egress:
    - ports: {{ toJson . }}
    - {{ $dns }}
  {{- end }}
  {{- else if has $name $clients }}
  {{- if eq $name "page" }}
  ingress:
    - ports: [{port: 50080}]
      {{- with $policy.pageFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- end }}
  egress:
    - {ports: [{port: 50443}], to: [{{ toJson $gateways }}]}
    - {{ $dns }}
  {{- else }}
  ingress:
    - {ports: [{port: 50443}], from: [{{ toJson $gateways }}]}
  {{- end }}
{{- end }}
{{- end }}
