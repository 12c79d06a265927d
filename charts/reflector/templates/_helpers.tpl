{{/* Names and the selector must stay as emberstack's chart has them, or an upgrade in place fails. */}}
{{- define "reflector.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "reflector.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "reflector.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "reflector.serviceAccountName" -}}
{{- $fallback := .Values.serviceAccount.create | empty | ternary "default" (include "reflector.fullname" .) -}}
{{- .Values.serviceAccount.name | default $fallback -}}
{{- end -}}

{{- define "reflector.selector" -}}
app.kubernetes.io/name: {{ include "reflector.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "reflector.labels" -}}
{{ include "reflector.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end -}}

{{/* It ends in the labels, so that a caller can add more. */}}
{{- define "reflector.metadata" -}}
name: {{ include "reflector.fullname" . | quote }}
namespace: {{ include "reflector.namespace" . | quote }}
labels:
  {{- include "reflector.labels" . | nindent 2 }}
{{- end -}}

{{/* The next three render "true" or nothing. */}}
{{- define "reflector.elects" -}}
{{- $choice := .Values.leaderElection.enabled -}}
{{- if and (not .Values.cron.enabled) (kindIs "bool" $choice | ternary $choice .Values.rbac.enabled) }}true{{ end -}}
{{- end -}}

{{- define "reflector.replicated" -}}
{{- $replicas := .Values.autoscaling.enabled | empty | ternary .Values.replicaCount .Values.autoscaling.maxReplicas -}}
{{- if and (not .Values.cron.enabled) (gt (int $replicas) 1) }}true{{ end -}}
{{- end -}}

{{- define "reflector.scrapeable" -}}
{{- if and (not .Values.cron.enabled) (or .Values.service.enabled .Values.serviceMonitor.enabled) }}true{{ end -}}
{{- end -}}

{{- define "reflector.leaseNamespace" -}}
{{- .Values.leaderElection.namespace | default (include "reflector.namespace" .) -}}
{{- end -}}

{{/* The names in watchNamespaces, separated by commas. */}}
{{- define "reflector.watched" -}}
{{- regexFindAll "[a-z0-9-]+" (include "reflector.joined" .Values.configuration.controller.watchNamespaces) -1 | uniq | join "," -}}
{{- end -}}

{{/* The resources that are mirrored, separated by commas. */}}
{{- define "reflector.kinds" -}}
{{- regexFindAll "[a-z]+" (include "reflector.joined" .Values.configuration.controller.kinds) -1 | uniq | join "," | default "secrets,configmaps" -}}
{{- end -}}

{{/* A list, or a string that holds one, as a flag wants it. */}}
{{- define "reflector.joined" -}}
{{- if kindIs "slice" . }}{{ join "," . }}{{ else if not (kindIs "invalid" .) }}{{ . }}{{ end -}}
{{- end -}}
