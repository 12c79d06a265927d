{{- include "reflector.check" . }}
{{- $whyLeftOut := include "reflector.whyLeftOut" (dict "root" . "kind" "ServiceMonitor") }}
{{- if $whyLeftOut }}
# {{ $whyLeftOut }}
{{- else if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "reflector.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval | default "30s" | quote }}
      # A metric about a source keeps that source's namespace.
      honorLabels: true
{{- end }}
