{{/* The source of the gateway's volume. Read it with fromYaml. */}}
{{- define "cutwatch.stateVolume" -}}
{{- if .Values.store.volume -}}
{{ toJson .Values.store.volume }}
{{- else if or .Values.store.postgres.existingSecret (not .Values.machines) -}}
emptyDir: {}
{{- else -}}
persistentVolumeClaim: {claimName: {{ include "cutwatch.name" . }}-state}
{{- end -}}
{{- end }}

{{- define "cutwatch.storeEnv" -}}
- {name: CUTWATCH_STATE, value: /state}
{{- with .Values.store.postgres }}
{{- if .existingSecret }}
- {name: CUTWATCH_STORE, valueFrom: {secretKeyRef: {{ dict "name" .existingSecret "key" .key | toJson }}}}
{{- end }}
{{- end }}
{{- end }}

{{/*
Takes the root and a service's settings, and gives them back in JSON. SQLite's locks hold on one
node only, so all that opens the file joins the gateway there: a Job, or its successor in an upgrade.
*/}}
{{- define "cutwatch.besideStore" -}}
{{- $root := first . -}}
{{- $settings := deepCopy (last .) -}}
{{- if not (or $root.Values.store.postgres.existingSecret (hasKey (include "cutwatch.stateVolume" $root | fromYaml) "emptyDir")) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $gateways := dict "matchLabels" (include "cutwatch.selector" (list $root "gateway") | fromYaml) -}}
{{- $terms := append (dig "affinity" "podAffinity" $required list $settings) (dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $gateways) -}}
{{- $settings = mergeOverwrite $settings (dict "affinity" (dict "podAffinity" (dict $required $terms))) -}}
{{- end -}}
{{- toJson $settings -}}
{{- end }}
