{{/*
The same pod runs as a hook, before any service starts, and daily. So no key passes through Helm:
none is in a release's record, a rollback restores no stale one, and `helm template` works.
*/}}
{{- if eq .Values.tls.source "chart" }}
{{- if or .Values.tls.secrets .Values.tls.issuerRef .Values.tokens.existingSecret }}
{{- fail "tls.secrets, tls.issuerRef and tokens.existingSecret need another tls.source than chart." }}
{{- end }}
{{- $release := include "cutwatch.name" . }}
{{- $clients := include "cutwatch.ownClients" . | fromYaml | keys | sortAlpha }}
{{- $gateway := (include "cutwatch.services" . | fromJson).gateway }}
{{- range $job := list "authority" "renewal" }}
{{- $this := list $ $job }}
{{- $metadata := include "cutwatch.metadata" $this | fromYaml }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $first := deepCopy $metadata }}
{{- if eq $job "authority" }}
{{- $_ := set $metadata "annotations" $hook }}
{{- $_ := set $first "annotations" (merge (dict "helm.sh/hook-weight" "-1") $hook) }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $first }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $first }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
    resourceNames:
      - {{ $release }}-ca-tls
      {{- range keys $.Values.services | sortAlpha }}
      - {{ $release }}-{{ . }}-tls
      {{- end }}
      {{- range $clients }}
      - {{ $release }}-client-{{ . }}-tls
      {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $first }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $metadata.name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ toJson $first }}
spec:
  podSelector:
    matchLabels:
      {{- include "cutwatch.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "cutwatch.apiEgress" $ | nindent 4 }}
{{- end }}
---
apiVersion: batch/v1
metadata: {{ toJson $metadata }}
{{- $spec := include "cutwatch.authorityJob" (list $ $job $gateway.image $clients) }}
{{- if eq $job "authority" }}
kind: Job
spec:
  {{- $spec | nindent 2 }}
{{- else }}
kind: CronJob
spec:
  schedule: {{ $.Values.tls.renewalSchedule | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      {{- $spec | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "cutwatch.authorityJob" -}}
{{- $root := first . -}}
{{- $job := index . 1 -}}
backoffLimit: 2
activeDeadlineSeconds: 900
template:
  metadata:
    labels:
      {{- include "cutwatch.labels" (list $root $job) | nindent 6 }}
  spec:
    {{- include "cutwatch.pod" (list $root $root.Values.defaults) | nindent 4 }}
    serviceAccountName: {{ include "cutwatch.name" $root }}-{{ $job }}
    restartPolicy: Never
    containers:
      - name: authority
        {{- include "cutwatch.image" (list $root "gateway" (index . 2)) | nindent 8 }}
        command: [cutwatch, authority]
        args:
          - kubernetes:{{ include "cutwatch.name" $root }}
          - --days={{ $root.Values.tls.days }}
          {{- range include "cutwatch.hosts" $root | fromJsonArray }}
          - {{ printf "--host=%s" . | quote }}
          {{- end }}
          {{- range last . }}
          - --client={{ . }}
          {{- end }}
        resources: {{ toJson $root.Values.jobs.resources }}
{{- end }}
