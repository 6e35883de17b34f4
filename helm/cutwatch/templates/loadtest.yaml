{{- if .Values.loadtest.enabled }}
{{- $pod := include "cutwatch.loadtestPod" . }}
{{- $metadata := include "cutwatch.metadata" (list . "loadtest") | fromYaml }}
{{- /* A Job cannot be changed, so other settings make another Job. */}}
{{- $_ := printf "%s-%s" $metadata.name (sha256sum $pod | trunc 6) | set $metadata "name" }}
apiVersion: batch/v1
kind: Job
metadata: {{ toJson $metadata }}
spec:
  backoffLimit: 0
  template:
    {{- $pod | nindent 4 }}
{{- end }}

{{- define "cutwatch.loadtestPod" -}}
{{- $test := .Values.loadtest -}}
metadata:
  labels:
    {{- include "cutwatch.labels" (list . "loadtest") | nindent 4 }}
  annotations: {cutwatch/run: {{ $test.run | quote }}}
spec:
  {{- include "cutwatch.pod" (list . .Values.defaults) | nindent 2 }}
  serviceAccountName: {{ include "cutwatch.name" . }}
  restartPolicy: Never
  initContainers:
    - name: wait
      {{- include "cutwatch.image" (list . "tools" $test.image) | nindent 6 }}
      args:
        - check
        {{- include "cutwatch.clientArgs" . | nindent 8 }}
        - --wait={{ .Values.jobs.waitSeconds }}
      resources: {{ toJson .Values.jobs.resources }}
      volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
  containers:
    - name: loadtest
      {{- include "cutwatch.image" (list . "tools" $test.image) | nindent 6 }}
      args:
        - loadtest
        {{- include "cutwatch.clientArgs" . | nindent 8 }}
        - --machines={{ $test.machines }}
        - --seconds={{ $test.seconds }}
        - --goal-ms={{ $test.goalMs }}
        {{- range $test.extraArgs }}
        - {{ . | quote }}
        {{- end }}
      resources: {{ toJson $test.resources }}
      volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
        - {name: tmp, mountPath: /tmp}
        {{- if .Values.bundles.volume }}
        - {name: bundles, mountPath: /bundles, readOnly: true}
        {{- end }}
  volumes:
    - {name: tls, secret: {secretName: {{ include "cutwatch.secret" (list . "client-chart-loadtest") | quote }}, defaultMode: 0440}}
    - {name: tmp, emptyDir: {}}
    {{- with .Values.bundles.volume }}
    - {{ merge (dict "name" "bundles") . | toJson }}
    {{- end }}
{{- end }}
