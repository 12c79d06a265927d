{{- include "reflector.check" . }}
{{- /* Whoever is bound to this role may push anywhere. */}}
{{- if and .Values.rbac.enabled (include "reflector.checksPushes" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print (include "reflector.fullname" .) "-push" | quote }}
  labels:
    {{- include "reflector.labels" . | nindent 4 }}
rules:
  - apiGroups: [{{ include "reflector.pushGroup" . }}]
    resources: [sources]
    verbs: [push]
{{- end }}
