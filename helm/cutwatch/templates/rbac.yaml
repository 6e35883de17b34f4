{{- $watches := eq .Values.discovery "endpointSlices" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cutwatch.metadata" (list . "") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cutwatch.metadata" (list . "gateway") | nindent 2 }}
automountServiceAccountToken: {{ $watches }}
{{- if $watches }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cutwatch.metadata" (list . "gateway") | nindent 2 }}
rules:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cutwatch.metadata" (list . "gateway") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "cutwatch.name" . }}-gateway}
subjects:
  - {kind: ServiceAccount, name: {{ include "cutwatch.name" . }}-gateway, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
