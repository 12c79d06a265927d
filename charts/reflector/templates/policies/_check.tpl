{{/* Part of reflector.check. */}}
{{- define "reflector.checkPolicies" -}}
{{- if not (or (include "reflector.hasPolicies" .) (include "reflector.namesSources" .) (include "reflector.watched" .)) -}}
{{- $why := "admissionPolicies.enabled is false" -}}
{{- if include "reflector.clusterLacksPolicies" . -}}
{{- $why = printf "This cluster (%s) has no ValidatingAdmissionPolicies, which came with Kubernetes 1.30" .Capabilities.KubeVersion.Version -}}
{{- end -}}
{{- fail (print $why ", so whoever can create a Secret or a ConfigMap in any namespace could push it into every other. Name the namespaces that may hold sources in configuration.controller.sourceNamespaces, or set configuration.controller.watchNamespaces. To trust everyone, set sourceNamespaces to [\"*\"].") -}}
{{- end -}}
{{- $seen := dict -}}
{{- range include "reflector.sourceKinds" . | fromYamlArray -}}
{{- $kind := print .resource "." .group -}}
{{- if hasKey $seen $kind -}}
{{- fail (printf "admissionPolicies.extraKinds names %s, which the policies check already. Take it off that list." $kind) -}}
{{- end -}}
{{- $_ := set $seen $kind true -}}
{{- if not (regexMatch "^[a-z0-9]+\\.[a-z0-9.-]*$" $kind) -}}
{{- fail (printf "admissionPolicies.extraKinds names %q. Write group and resource as a Role has them, such as example.com and widgets." $kind) -}}
{{- end -}}
{{- range $path := list .annotations .secretName | compact -}}
{{- if not (regexMatch "^[\\w-]+(\\.[\\w-]+)*$" $path) -}}
{{- fail (printf "admissionPolicies.extraKinds has the path %q. Write field names with dots between them, such as spec.template.annotations." $path) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
