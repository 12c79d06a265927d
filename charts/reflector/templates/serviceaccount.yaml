{{- include "reflector.check" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "reflector.serviceAccountName" . | quote }}
  namespace: {{ include "reflector.namespace" . | quote }}
  labels:
    {{- include "reflector.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
