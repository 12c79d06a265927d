{{- include "reflector.check" . }}
{{- if .Values.rbac.enabled }}
{{- $name := include "reflector.fullname" . }}
{{- /* Without watchNamespaces there is one empty name, which stands for the whole cluster. */}}
{{- range $namespace := include "reflector.watched" . | splitList "," }}
{{- include "reflector.grant" (dict "root" $ "name" $name "namespace" $namespace "rules" (include "reflector.mirrorRules" $)) }}
{{- end }}
{{- if include "reflector.elects" . }}
{{- include "reflector.grant" (dict "root" . "name" (print $name "-lease") "namespace" (include "reflector.leaseNamespace" .) "rules" (include "reflector.leaseRules" .)) }}
{{- end }}
{{- end }}
