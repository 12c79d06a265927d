{{- include "reflector.check" . }}
{{- if .Values.rbac.enabled }}
{{- $name := include "reflector.fullname" . }}
{{- $watched := regexFindAll "[a-z0-9-]+" (include "reflector.joined" .Values.configuration.controller.watchNamespaces) -1 | uniq }}
{{- range $namespace := $watched | default (list "") }}
{{- include "reflector.grant" (dict "root" $ "name" $name "namespace" $namespace "rules" (include "reflector.mirrorRules" $)) }}
{{- end }}
{{- if include "reflector.elects" . }}
{{- include "reflector.grant" (dict "root" . "name" (print $name "-lease") "namespace" (include "reflector.leaseNamespace" .) "rules" (include "reflector.leaseRules" .)) }}
{{- end }}
{{- end }}
