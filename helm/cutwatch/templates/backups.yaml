{{- $backup := .Values.store.backup }}
{{- if $backup.volume }}
{{- $gateway := (include "cutwatch.services" . | fromJson).gateway }}
{{- $state := .Values.store.postgres.existingSecret | empty | ternary (include "cutwatch.stateVolume" . | fromYaml) dict }}
{{- if hasKey $state "emptyDir" }}
{{- fail "There is no store to back up; name your `machines`, or set store.volume." }}
{{- end }}
{{- $commands := dict "backup" (list "/backups" (printf "--keep=%d" (int $backup.keep))) "restore" (list (printf "/backups/%s" $backup.restoreFrom) "--set-aside") }}
{{- range $name, $arguments := $commands }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "cutwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  schedule: {{ $backup.schedule | quote }}
  suspend: {{ eq $name "restore" }}  # a restore runs only by `kubectl create job --from`
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels:
            {{- include "cutwatch.labels" (list $ $name) | nindent 12 }}
        spec:
          {{- include "cutwatch.pod" (list $ (include "cutwatch.besideStore" (list $ (omit $gateway "affinity")) | fromJson)) | nindent 10 }}
          serviceAccountName: {{ include "cutwatch.name" $ }}
          restartPolicy: Never
          containers:
            - name: {{ $name }}
              {{- include "cutwatch.image" (list $ "gateway" $gateway.image) | nindent 14 }}
              command: [cutwatch, {{ $name }}]
              args: {{ toJson $arguments }}
              env:
                {{- include "cutwatch.storeEnv" $ | nindent 16 }}
              resources: {{ toJson $backup.resources }}
              volumeMounts:
                - {name: backups, mountPath: /backups}
                - {name: state, mountPath: /state}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {{ merge (dict "name" "backups") $backup.volume | toJson }}
            - {{ merge (dict "name" "state") ($state | default (dict "emptyDir" dict)) | toJson }}
            - {name: tmp, emptyDir: {}}
{{- end }}
{{- end }}
