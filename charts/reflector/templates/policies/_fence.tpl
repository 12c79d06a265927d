{{/*
The rule that confines the controller's own account to mirrors. It binds nobody else, so users
can still edit and delete mirrors, and a namespace that holds some can be deleted.
*/}}

{{- define "reflector.isController" -}}
request.userInfo.username == {{ printf "system:serviceaccount:%s:%s" (include "reflector.namespace" .) (include "reflector.serviceAccountName" .) | toJson }}
{{- end -}}

{{/* CEL for a test of whether the named object, if the request has one, is a mirror or a stub. */}}
{{- define "reflector.isMirror" -}}
({{ . }} == null || has({{ . }}.metadata.annotations) && (
  {{- range $index, $name := list "reflects" "reflected-from" "reflects-secret" }}{{ if $index }} ||{{ end }}
  {{ $ }}.metadata.annotations[?'{{ include "reflector.prefix" $ }}{{ $name }}'].orValue('').trim() != ''
  {{- end }}))
{{- end -}}

{{/* CEL for a test of whether the controller writes something that it must not. */}}
{{- define "reflector.crossesFence" -}}
{{ include "reflector.isController" . }} && !(
  {{- include "reflector.isMirror" "oldObject" | nindent 2 }} &&
  {{- include "reflector.isMirror" "object" | nindent 2 }} &&
  (oldObject != null ||
    object.metadata.annotations[?'{{ include "reflector.prefix" . }}auto-reflects'].orValue('') == 'True' &&
    !(object.?type.orValue('') in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])))
{{- end -}}

{{- define "reflector.fenceValidations" -}}
- expression: |-
    !(
      {{- include "reflector.crossesFence" . | nindent 6 }})
  reason: Forbidden
  message: Reflector's account may create only marked mirrors, and change or delete only what is already a mirror or a stub.
{{- end -}}
