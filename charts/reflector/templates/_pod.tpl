{{/* The pod template of the Deployment and of the CronJob. */}}
{{- define "reflector.pod" -}}
{{- $cron := .Values.cron.enabled -}}
{{- $settings := .Values.configuration -}}
{{- $annotations := .Values.podAnnotations | default dict -}}
{{- $extra := dict "volumes" (.Values.volumes | default list) "volumeMounts" (.Values.volumeMounts | default list) -}}
{{- with .Values.sources -}}
{{- /* The controller reads the file at its start, so a change must roll the pod. */ -}}
{{- $annotations = merge (dict "checksum/sources" (toJson . | sha256sum)) $annotations -}}
{{- $_ := set $extra "volumes" (append $extra.volumes (dict "name" "declared-sources" "configMap" (dict "name" (print (include "reflector.fullname" $) "-sources")))) -}}
{{- $_ := set $extra "volumeMounts" (append $extra.volumeMounts (dict "name" "declared-sources" "mountPath" "/etc/reflector/sources" "readOnly" true)) -}}
{{- end -}}
{{- $clusters := .Values.clusters | default dict -}}
{{- with $clusters.existingSecret -}}
{{- /* The whole Secret, and no subPath, so that a change reaches the pod. */ -}}
{{- $_ := set $extra "volumes" (append $extra.volumes (dict "name" "other-clusters" "secret" (dict "secretName" .))) -}}
{{- $_ := set $extra "volumeMounts" (append $extra.volumeMounts (dict "name" "other-clusters" "mountPath" "/etc/reflector/clusters" "readOnly" true)) -}}
{{- end -}}
{{- $values := merge (dict) $extra (omit .Values "volumes" "volumeMounts") -}}
metadata:
  labels:
    {{- toYaml (merge (include "reflector.selector" . | fromYaml) (.Values.podLabels | default dict)) | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "reflector.serviceAccountName" . | quote }}
  {{- $security := .Values.podSecurityContext | default dict }}
  {{- if $cron }}
  {{- $security = mergeOverwrite (deepCopy $security) (.Values.cron.securityContext | default dict) }}
  restartPolicy: {{ .Values.cron.restartPolicy | default "Never" }}
  {{- end }}
  securityContext:
    {{- toYaml $security | nindent 4 }}
  {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "volumes" }}
  {{- with get $values $key }}
  {{- toYaml (dict $key .) | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if and (include "reflector.replicated" .) (not .Values.topologySpreadConstraints) }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "reflector.selector" $ | nindent 10 }}
    {{- end }}
  {{- end }}
  containers:
    - name: reflector
      image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
      args:
        {{- if $cron }}
        - --once
        {{- else }}
        - --listen=:{{ .Values.containerPort }}
        {{- end }}
        {{- if include "reflector.elects" . }}
        - --leader-elect
        - --leader-elect-namespace={{ include "reflector.leaseNamespace" . }}
        - --leader-elect-lease={{ include "reflector.fullname" . }}
        {{- end }}
        {{- range $key, $value := $settings.controller }}
        {{- with and (ne (toString $value) "false") (include "reflector.joined" $value) }}
        - {{ print "--" (kebabcase $key) "=" . | quote }}
        {{- end }}
        {{- end }}
        {{- if .Values.sources }}
        - --sources-file=/etc/reflector/sources/sources.yaml
        {{- end }}
        {{- if $clusters.existingSecret }}
        - {{ print "--clusters-kubeconfig=/etc/reflector/clusters/" ($clusters.key | default "kubeconfig") | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        - name: ES_Serilog__MinimumLevel__Default
          value: {{ include "reflector.joined" $settings.logging.minimumLevel | quote }}
        - name: ES_Reflector__Watcher__Timeout
          value: {{ include "reflector.joined" $settings.watcher.timeout | quote }}
        - name: ES_Reflector__Watcher__ExcludedNamespaces
          value: {{ include "reflector.joined" $settings.watcher.excludedNamespaces | quote }}
        - name: ES_Ignite__KubernetesClient__SkipTlsVerify
          value: {{ include "reflector.joined" $settings.kubernetes.skipTlsVerify | quote }}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- $keys := list "securityContext" "resources" "volumeMounts" }}
      {{- if not $cron }}
      {{- $keys = concat $keys (list "startupProbe" "livenessProbe" "readinessProbe") }}
      ports:
        - name: http
          containerPort: {{ .Values.containerPort }}
          protocol: TCP
      {{- end }}
      {{- range $key := $keys }}
      {{- with get $values $key }}
      {{- toYaml (dict $key .) | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end -}}
