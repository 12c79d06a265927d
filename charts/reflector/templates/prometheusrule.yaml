{{- include "reflector.check" . }}
{{- if and .Values.prometheusRule.enabled (not .Values.cron.enabled) (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
{{- $selector := .Values.prometheusRule.selector | default (printf "job=%q" (include "reflector.fullname" .)) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="reflector"` $selector | replace `namespace: "reflector"` (printf "namespace: %q" (include "reflector.namespace" .)) | replace "docs/operations.md" .Values.prometheusRule.runbookUrl | nindent 2 }}
{{- end }}
