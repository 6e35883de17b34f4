{{/* Short enough for the longest suffix, and for the names that a CronJob gives its Jobs. */}}
{{- define "cutwatch.name" -}}
{{- $name := contains "cutwatch" .Release.Name | ternary .Release.Name (printf "%s-cutwatch" .Release.Name) -}}
{{- if gt (len $name) 40 }}{{ fail "Choose a release name of at most 31 characters." }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* These take a list of the root and a component. */}}
{{- define "cutwatch.selector" -}}
app.kubernetes.io/name: cutwatch
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "cutwatch.labels" -}}
{{ include "cutwatch.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "cutwatch.metadata" -}}
name: {{ include "cutwatch.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "cutwatch.labels" . | nindent 2 }}
{{- end }}

{{- define "cutwatch.secret" -}}
{{- $root := first . -}}
{{- get $root.Values.tls.secrets (last .) | default (printf "%s-%s-tls" (include "cutwatch.name" $root) (last .)) -}}
{{- end }}

{{/* Takes the root, a Dockerfile target, and an image to use instead if it is not empty. */}}
{{- define "cutwatch.image" -}}
{{- $root := first . -}}
{{- $tag := $root.Values.image.tag | default $root.Chart.AppVersion -}}
image: {{ last . | default (printf "%s/cutwatch-%s:%s" $root.Values.image.registry (index . 1) $tag) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the root and a service's settings. */}}
{{- define "cutwatch.pod" -}}
{{- $root := first . -}}
enableServiceLinks: false
securityContext: {{ toJson $root.Values.podSecurityContext }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* The enabled services, each with the defaults filled in. Read it with fromJson. */}}
{{- define "cutwatch.services" -}}
{{- $enabled := dict -}}
{{- range $name, $own := .Values.services -}}
{{- $settings := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy $own) -}}
{{- if $settings.enabled }}{{ $_ := set $enabled $name $settings }}{{ end -}}
{{- end -}}
{{- range list "gateway" "signal-ingest" "segmentation" -}}
{{- if not (hasKey $enabled .) }}{{ fail (printf "Every profile needs %s; leave it enabled." .) }}{{ end -}}
{{- end -}}
{{- toJson $enabled -}}
{{- end }}

{{- define "cutwatch.hosts" -}}
{{- $short := include "cutwatch.name" . -}}
{{- $long := printf "%s.%s" $short .Release.Namespace -}}
{{- $page := printf "%s-page.%s.svc" $short .Release.Namespace -}}
{{- concat (list $short $long (printf "%s.svc" $long) (printf "%s.svc.%s" $long .Values.clusterDomain) $page) .Values.tls.hosts | toJson -}}
{{- end }}

{{/* The clients that the chart itself runs, with their rights. */}}
{{- define "cutwatch.ownClients" -}}
chart-test: {replay: ["*"], status: true}
{{- if .Values.loadtest.enabled }}
chart-loadtest: {write: ["*loadtest-*"], replay: ["*"], status: true}
{{- end }}
{{- range $name, $adapter := .Values.adapters }}
{{- $machines := list }}
{{- range $adapter.config.connections }}{{ $machines = concat $machines (keys .machines) }}{{ end }}
adapter-{{ $name }}: {write: {{ $machines | uniq | sortAlpha | toJson }}}
{{- end }}
{{- end }}

{{- define "cutwatch.hasTokens" -}}
{{- if and .Values.tokens.enabled (or .Values.tokens.existingSecret (eq .Values.tls.source "chart")) }}true{{ end -}}
{{- end }}

{{- define "cutwatch.gatewayAddress" -}}
{{ include "cutwatch.name" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:{{ .Values.service.port }}
{{- end }}

{{/* The arguments with which a pod of the chart calls the gateway. */}}
{{- define "cutwatch.clientArgs" -}}
- --gateway={{ include "cutwatch.gatewayAddress" . }}
- --tls=/tls
{{- end }}

{{/* Picks this release's series out of Prometheus. */}}
{{- define "cutwatch.series" -}}
namespace="{{ .Release.Namespace }}", job="{{ include "cutwatch.name" . }}-gateway"
{{- end }}

{{- define "cutwatch.apiEgress" -}}
- ports:
    {{- range .Values.networkPolicy.apiPorts }}
    - port: {{ . }}
    {{- end }}
{{- end }}
