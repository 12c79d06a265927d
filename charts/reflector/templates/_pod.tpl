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
{{- $logins := include "reflector.logins" . | fromYaml -}}
{{- range $key := list "volumes" "volumeMounts" "initContainers" -}}
{{- $_ := set $extra $key (concat (get $extra $key | default list) (get $logins $key | default list)) -}}
{{- end -}}
{{- if ($clusters.loginPlugin | default dict).image -}}
{{- /* A cloud reads the account's annotations when a pod is created, so a change must roll the pod. */ -}}
{{- $checksum := toJson .Values.serviceAccount.annotations | sha256sum -}}
{{- $annotations = merge (dict "checksum/account" $checksum) $annotations -}}
{{- end -}}
{{- $labels := include "reflector.selector" . | fromYaml -}}
{{- range $key, $value := .Values.podLabels -}}
{{- /* --set makes a boolean of the true that Azure's label needs. */ -}}
{{- $labels = merge $labels (dict $key (kindIs "bool" $value | ternary (toString $value) $value)) -}}
{{- end -}}
{{- $values := merge (dict) $extra (omit .Values "volumes" "volumeMounts" "initContainers") -}}
metadata:
  labels:
    {{- toYaml $labels | nindent 4 }}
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
  {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "volumes" "initContainers" }}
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
        {{- with concat ($logins.env | default list) (.Values.extraEnv | default list) }}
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
