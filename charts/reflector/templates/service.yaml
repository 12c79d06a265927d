{{- include "reflector.check" . }}
{{- if include "reflector.scrapeable" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # An unready pod's metrics are the ones that matter most.
  publishNotReadyAddresses: true
  selector:
    {{- include "reflector.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
{{- end }}
