{{- if eq .Values.tls.source "certManager" }}
{{- $issuer := .Values.tls.issuerRef }}
{{- if not $issuer }}{{ fail "tls.source certManager needs tls.issuerRef." }}{{ end }}
{{- $holders := dict }}
{{- range $name, $_ := include "cutwatch.services" . | fromJson }}
{{- $identity := printf "%s.cutwatch.internal" $name }}
{{- $_ := set $holders $name (dict "commonName" $identity "dnsNames" (list $identity) "usages" (list "digital signature" "server auth" "client auth")) }}
{{- end }}
{{- range concat (include "cutwatch.hosts" . | fromJsonArray) (list "localhost" "127.0.0.1") }}
{{- $key := regexMatch "^[0-9.]+$|:" . | ternary "ipAddresses" "dnsNames" }}
{{- $_ := set $holders.gateway $key (append (get $holders.gateway $key | default list) .) }}
{{- end }}
{{- range $name, $_ := include "cutwatch.ownClients" . | fromYaml }}
{{- $_ := set $holders (printf "client-%s" $name) (dict "commonName" $name "usages" (list "digital signature" "client auth")) }}
{{- end }}
{{- range $holder, $subject := $holders }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "cutwatch.metadata" (list $ $holder) | nindent 2 }}
spec:
  {{- toYaml $subject | nindent 2 }}
  secretName: {{ include "cutwatch.secret" (list $ $holder) | quote }}
  duration: {{ mul $.Values.tls.days 24 }}h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
{{- end }}
{{- end }}
