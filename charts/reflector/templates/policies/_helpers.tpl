{{/* The next four render "true" or nothing. */}}

{{/* Whether sourceNamespaces says whom to trust. A list that only denies trusts everyone else without saying so. */}}
{{- define "reflector.namesSources" -}}
{{- range regexFindAll "[^, ]+" (include "reflector.joined" .Values.configuration.controller.sourceNamespaces) -1 -}}
{{- if not (hasPrefix "!" .) }}true{{ break }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Whether the cluster is known to have no ValidatingAdmissionPolicies. */}}
{{- define "reflector.clusterLacksPolicies" -}}
{{- $api := "admissionregistration.k8s.io/v1/" -}}
{{- if .Capabilities.APIVersions.Has (print $api "ValidatingAdmissionPolicy") -}}
{{- else if .Capabilities.APIVersions.Has (print $api "ValidatingWebhookConfiguration") -}}
true
{{- else -}}
{{- include "reflector.clusterPredates" (dict "root" . "version" "1.30") -}}
{{- end -}}
{{- end -}}

{{/* Whether the chart makes policies. An upgrade with --reuse-values may have no admissionPolicies at all. */}}
{{- define "reflector.hasPolicies" -}}
{{- $off := eq (toString (.Values.admissionPolicies | default dict).enabled) "false" -}}
{{- if not (or $off (include "reflector.watched" .) (include "reflector.clusterLacksPolicies" .)) }}true{{ end -}}
{{- end -}}

{{/* Whether the policy has the rule about who may push. */}}
{{- define "reflector.checksPushes" -}}
{{- if and (include "reflector.hasPolicies" .) (not (include "reflector.namesSources" .)) }}true{{ end -}}
{{- end -}}

{{/* What to tell a user whose cluster can have no policy, or nothing. */}}
{{- define "reflector.noPoliciesNote" -}}
{{- if and (include "reflector.clusterLacksPolicies" .) (not (include "reflector.watched" .)) -}}
NOTE: this cluster has no ValidatingAdmissionPolicies, so nothing refuses a blank list, or confines the controller's
account to mirrors. Upgrade this release again once the cluster is at Kubernetes 1.30.
{{- end -}}
{{- end -}}

{{- define "reflector.prefix" -}}
reflector.v1.k8s.emberstack.com/
{{- end -}}

{{/* The start of a policy, and before it the binding that puts it in force, from root and suffix. */}}
{{- define "reflector.policy" -}}
{{- $name := print (include "reflector.fullname" .root) .suffix -}}
{{- $metadata := dict "name" $name "labels" (include "reflector.labels" .root | fromYaml) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
{{- end -}}

{{/* Every kind that can hold a source's annotations, in the form of files/source-kinds.yaml. */}}
{{- define "reflector.sourceKinds" -}}
{{- $kinds := list -}}
{{- range include "reflector.kinds" . | splitList "," -}}
{{- $kinds = append $kinds (dict "group" "" "resource" . "annotations" "metadata.annotations") -}}
{{- end -}}
{{- if contains "secrets" (include "reflector.kinds" .) -}}
{{- $kinds = concat $kinds (.Files.Get "files/source-kinds.yaml" | fromYamlArray) -}}
{{- end -}}
{{- toYaml (concat $kinds ((.Values.admissionPolicies | default dict).extraKinds | default list)) -}}
{{- end -}}

{{/* CEL for the optional value at a path, such as spec.secretName, of the object o. */}}
{{- define "reflector.at" -}}
o{{ range splitList "." . }}[?{{ toJson . }}]{{ end }}
{{- end -}}
