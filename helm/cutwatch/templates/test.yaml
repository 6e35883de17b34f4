{{- $gateway := (include "cutwatch.services" . | fromJson).gateway }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "cutwatch.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "cutwatch.pod" (list . .Values.defaults) | nindent 2 }}
  serviceAccountName: {{ include "cutwatch.name" . }}
  restartPolicy: Never
  containers:
    - name: check
      {{- include "cutwatch.image" (list . "gateway" $gateway.image) | nindent 6 }}
      command: [cutwatch, check]
      args:
        {{- include "cutwatch.clientArgs" . | nindent 8 }}
        - --config=/config/cutwatch.yaml
        - --wait={{ .Values.jobs.waitSeconds }}
      resources: {{ toJson .Values.jobs.resources }}
      volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
        - {name: config, mountPath: /config, readOnly: true}
  volumes:
    - {name: tls, secret: {secretName: {{ include "cutwatch.secret" (list . "client-chart-test") | quote }}, defaultMode: 0440}}
    - {name: config, configMap: {name: {{ include "cutwatch.name" . }}}}
