{{- include "reflector.check" . }}
{{- if .Values.rbac.enabled }}
{{- $name := include "reflector.fullname" . }}
{{- include "reflector.grant" (dict "root" . "name" $name "rules" (include "reflector.mirrorRules" .)) }}
{{- if include "reflector.elects" . }}
{{- include "reflector.grant" (dict "root" . "name" (print $name "-lease") "namespace" (include "reflector.leaseNamespace" .) "rules" (include "reflector.leaseRules" .)) }}
{{- end }}
{{- end }}
