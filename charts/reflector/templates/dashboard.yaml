{{- include "reflector.check" . }}
{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
    {{- with .Values.grafanaDashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  reflector.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
