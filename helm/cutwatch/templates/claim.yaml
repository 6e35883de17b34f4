{{- $store := .Values.store }}
{{- $gateway := (include "cutwatch.services" . | fromJson).gateway }}
{{- if and (or (gt (int $gateway.replicas) 1) $gateway.autoscaling.enabled) (not $store.postgres.existingSecret) }}
{{- fail "Several gateways need PostgreSQL; set store.postgres.existingSecret." }}
{{- end }}
{{- if and (not $store.volume) (include "cutwatch.stateVolume" . | fromYaml).persistentVolumeClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "cutwatch.metadata" (list . "state") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- if not (kindIs "invalid" $store.claim.storageClassName) }}
  storageClassName: {{ $store.claim.storageClassName | quote }}
  {{- end }}
  resources: {requests: {storage: {{ $store.claim.size | quote }}}}
{{- end }}
