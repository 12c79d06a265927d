{{/* The next four render "true" or nothing. */}}

{{/* Whether sourceNamespaces says whom to trust. A list that only denies trusts everyone else without saying so. */}}
{{- define "reflector.namesSources" -}}
{{- range regexFindAll "[^, ]+" (include "reflector.joined" .Values.configuration.controller.sourceNamespaces) -1 -}}
{{- if not (hasPrefix "!" .) }}true{{ break }}{{ end -}}
{{- end -}}
{{- end -}}

{{/*
Whether the cluster is known to have no ValidatingAdmissionPolicies.

helm template sees no cluster. It then knows no kinds, and makes up a version: the one that Helm was built with.
*/}}
{{- define "reflector.clusterLacksPolicies" -}}
{{- $api := "admissionregistration.k8s.io/v1/" -}}
{{- $version := .Capabilities.KubeVersion.Version -}}
{{- $helm := semver .Capabilities.HelmVersion.Version -}}
{{- $madeUp := list "v1.20.0" (printf "v1.%d.0" (add $helm.Minor 15)) -}}
{{- if .Capabilities.APIVersions.Has (print $api "ValidatingAdmissionPolicy") -}}
{{- else if .Capabilities.APIVersions.Has (print $api "ValidatingWebhookConfiguration") -}}
true
{{- else if and (semverCompare "<1.30.0-0" $version) (not (and (eq $helm.Major 3) (has $version $madeUp))) -}}
true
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
