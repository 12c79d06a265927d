{{- include "reflector.check" . }}
{{- with .Values.cron }}
{{- if .enabled }}
apiVersion: {{ .apiVersion | default "batch/v1" }}
kind: CronJob
metadata:
  {{- include "reflector.metadata" $ | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  suspend: {{ .suspend | default false }}
  concurrencyPolicy: {{ .concurrencyPolicy | default "Forbid" }}
  successfulJobsHistoryLimit: {{ .successfulJobsHistoryLimit }}
  failedJobsHistoryLimit: {{ .failedJobsHistoryLimit }}
  {{- with .startingDeadlineSeconds }}
  startingDeadlineSeconds: {{ int . }}
  {{- end }}
  jobTemplate:
    spec:
      {{- with .activeDeadlineSeconds }}
      activeDeadlineSeconds: {{ int . }}
      {{- end }}
      template:
        {{- include "reflector.pod" $ | nindent 8 }}
{{- end }}
{{- end }}
