{{/* A role and its binding, from root, name and rules. With a namespace it is a Role, and otherwise a ClusterRole. */}}
{{- define "reflector.grant" -}}
{{- $kind := .namespace | empty | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "reflector.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "reflector.serviceAccountName" .root | quote }}
    namespace: {{ include "reflector.namespace" .root | quote }}
{{- end -}}

{{- define "reflector.mirrorRules" -}}
{{- $kinds := include "reflector.kinds" . -}}
- apiGroups: [""]
  resources: {{ splitList "," $kinds | toJson }}
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [namespaces]
  {{- /* In a Role, get reaches that Role's own Namespace alone. */}}
  verbs: {{ include "reflector.watched" . | empty | ternary "[list, watch]" "[get]" }}
{{- /* A release that was upgraded with --reuse-values lacks this value. */}}
{{- if ne (toString .Values.rbac.checkInUse) "false" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [list]
{{- end }}
{{- if .Values.configuration.controller.attachPullSecrets }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, list, watch, patch]
{{- end }}
{{- if contains "secrets" $kinds }}
- apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [list, watch]
{{- end }}
{{- end -}}

{{/* A create cannot be limited by name. */}}
{{- define "reflector.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "reflector.fullname" . | quote }}]
  verbs: [get, update]
{{- end -}}
