{{- if .Values.dashboard.enabled }}
{{- $source := dict "type" "prometheus" "uid" "${source}" }}
{{- $panels := list }}
{{- range $place, $panel := .Files.Get "files/panels.yaml" | fromYamlArray }}
{{- $targets := list }}
{{- range $legend, $query := $panel.queries }}
{{- $expr := replace "RELEASE" (include "cutwatch.series" $) $query }}
{{- $targets = append $targets (dict "refId" (printf "%c" (add 65 (len $targets))) "expr" $expr "legendFormat" $legend) }}
{{- end }}
{{- $grid := dict "w" 8 "h" 8 "x" (mul 8 (mod $place 3)) "y" (mul 8 (div $place 3)) }}
{{- $fields := dict "defaults" (dict "unit" $panel.unit "min" 0) }}
{{- $panels = append $panels (dict "id" (add1 $place) "type" "timeseries" "title" $panel.title "datasource" $source "targets" $targets "gridPos" $grid "fieldConfig" $fields) }}
{{- end }}
{{- $where := printf "%s/%s" .Release.Namespace .Release.Name }}
{{- $chooser := dict "name" "source" "label" "Prometheus" "type" "datasource" "query" "prometheus" }}
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (include "cutwatch.metadata" (list . "dashboard") | fromYaml) (pick .Values.dashboard "labels") | toJson }}
data:
  cutwatch.json: |
    {{- dict "uid" (sha256sum $where | trunc 12) "title" (printf "Cutwatch (%s)" $where) "schemaVersion" 39 "refresh" "30s" "time" (dict "from" "now-1h" "to" "now") "templating" (dict "list" (list $chooser)) "panels" $panels | toPrettyJson | nindent 4 }}
{{- end }}
