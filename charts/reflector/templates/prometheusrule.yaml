{{- include "reflector.check" . }}
{{- $whyLeftOut := include "reflector.whyLeftOut" (dict "root" . "kind" "PrometheusRule") }}
{{- if $whyLeftOut }}
# {{ $whyLeftOut }}
{{- else if .Values.prometheusRule.enabled }}
{{- $selector := .Values.prometheusRule.selector | default (printf "job=%q" (include "reflector.fullname" .)) }}
{{- $runbook := .Values.prometheusRule.runbookUrl | default "docs/operations.md" }}
{{- /* The settings go into parsed rules, so that none of their characters is read as YAML. */}}
{{- $spec := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- range (first $spec.groups).rules }}
{{- $_ := set . "expr" (replace `job="reflector"` $selector .expr) }}
{{- $_ := set .annotations "runbook_url" (replace "docs/operations.md" $runbook .annotations.runbook_url) }}
{{- if .labels.namespace }}
{{- $_ := set .labels "namespace" (replace `"reflector"` (include "reflector.namespace" $ | quote) .labels.namespace) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
