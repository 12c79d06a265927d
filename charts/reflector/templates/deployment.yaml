{{- include "reflector.check" . }}
{{- if not .Values.cron.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  selector:
    matchLabels:
      {{- include "reflector.selector" . | nindent 6 }}
  template:
    {{- include "reflector.pod" . | nindent 4 }}
{{- end }}
