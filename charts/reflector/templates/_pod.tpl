{{/* The pod template of the Deployment and of the CronJob. */}}
{{- define "reflector.pod" -}}
{{- $cron := .Values.cron.enabled -}}
{{- $settings := .Values.configuration -}}
metadata:
  labels:
    {{- toYaml (merge (include "reflector.selector" . | fromYaml) (.Values.podLabels | default dict)) | nindent 4 }}
  {{- with .Values.podAnnotations }}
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
  {{- with get $.Values $key }}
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
        {{- with include "reflector.joined" $value }}
        - {{ print "--" (kebabcase $key) "=" . | quote }}
        {{- end }}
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
      {{- with get $.Values $key }}
      {{- toYaml (dict $key .) | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end -}}
