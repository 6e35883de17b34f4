{{- $bundles := .Values.bundles }}
{{- if and $bundles.volume $bundles.image }}
{{- fail "Give bundles.volume or bundles.image, not both." }}
{{- end }}
{{- if not (or .Values.machines .Values.demo) }}
{{- fail "Name at least one machine under `machines`, or set demo to true." }}
{{- end }}
{{- range $machine, $profile := .Values.machines }}
{{- if not (or (hasKey $.Values.profiles $profile) (and $.Values.demo (has $profile (list "sim-lathe" "reference")))) }}
{{- fail (printf "machines.%s: there is no profile named %s." $machine $profile) }}
{{- end }}
{{- end }}
{{- $profiles := deepCopy .Values.profiles }}
{{- range $name, $profile := $profiles }}
{{- range $folders := values (pick $profile "bundles" "shadow") }}
{{- range $kind, $folder := $folders }}
{{- if and $folder (not (or $bundles.volume $bundles.image)) }}
{{- fail (printf "profiles.%s names a bundle; set bundles.volume or bundles.image." $name) }}
{{- end }}
{{- if and $folder (not (isAbs $folder)) }}
{{- $_ := set $folders $kind (printf "/bundles/%s" $folder) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $clients := mergeOverwrite (include "cutwatch.ownClients" . | fromYaml) .Values.clients }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cutwatch.metadata" (list . "") | nindent 2 }}
data:
  cutwatch.yaml: |
    {{- merge (dict "profiles" $profiles "clients" $clients) (pick .Values "machines" "users" "history" "webhook" "demo") | toYaml | nindent 4 }}
