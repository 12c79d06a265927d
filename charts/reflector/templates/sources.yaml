{{- include "reflector.check" . }}
{{- with .Values.sources }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print (include "reflector.fullname" $) "-sources" | quote }}
  namespace: {{ include "reflector.namespace" $ | quote }}
  labels:
    {{- include "reflector.labels" $ | nindent 4 }}
data:
  sources.yaml: |
    {{- toYaml (dict "sources" .) | nindent 4 }}
{{- end }}
