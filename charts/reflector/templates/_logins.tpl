{{/* How the pod logs in to other clusters. See docs/clusters.md. */}}

{{/* The volumes, volumeMounts, env and initContainers that the values under clusters add to the pod. */}}
{{- define "reflector.logins" -}}
{{- $clusters := .Values.clusters | default dict -}}
{{- $plugin := $clusters.loginPlugin | default dict -}}
volumes:
  {{- with $clusters.existingSecret }}
  # The whole Secret, and no subPath, so that a change reaches the pod.
  - name: other-clusters
    secret: {secretName: {{ quote . }}}
  {{- end }}
  {{- with $clusters.tokens }}
  - name: cluster-tokens
    projected:
      sources:
        {{- range $file, $audience := . }}
        - serviceAccountToken: {path: {{ quote $file }}, audience: {{ quote $audience }}, expirationSeconds: 3600}
        {{- end }}
  {{- end }}
  {{- if $plugin.image }}
  - name: login-plugin
    {{- if $plugin.command }}
    emptyDir: {}
    {{- else }}
    image: {reference: {{ quote $plugin.image }}}
    {{- end }}
  # The root is read-only. Plugins cache credentials, which are kept off the node's disk.
  - name: login-home
    emptyDir: {medium: Memory, sizeLimit: 16Mi}
  {{- end }}
volumeMounts:
  {{- if $clusters.existingSecret }}
  - {name: other-clusters, mountPath: /etc/reflector/clusters, readOnly: true}
  {{- end }}
  {{- if $clusters.tokens }}
  - {name: cluster-tokens, mountPath: /var/run/reflector/tokens, readOnly: true}
  {{- end }}
  {{- if $plugin.image }}
  - {name: login-plugin, mountPath: /plugins, readOnly: true}
  - {name: login-home, mountPath: /home/reflector}
  {{- end }}
{{- if $plugin.image }}
{{- $taken := list }}
{{- range .Values.extraEnv }}{{ $taken = append $taken .name }}{{ end }}
env:
  {{- range list "HOME" "TMPDIR" }}
  {{- if not (has . $taken) }}
  - {name: {{ . }}, value: /home/reflector}
  {{- end }}
  {{- end }}
{{- end }}
{{- with $plugin.command }}
initContainers:
  - name: login-plugin
    image: {{ quote $plugin.image }}
    command: {{ toJson . }}
    securityContext: {{ toJson ($.Values.securityContext | default dict) }}
    resources: {{ toJson ($.Values.resources | default dict) }}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - {name: login-plugin, mountPath: /plugins}
{{- end }}
{{- end -}}

{{/* Part of reflector.check. */}}
{{- define "reflector.checkLogins" -}}
{{- $clusters := .Values.clusters | default dict -}}
{{- $plugin := $clusters.loginPlugin | default dict -}}
{{- if and $plugin.command (not $plugin.image) -}}
{{- fail "clusters.loginPlugin.command has no image to run in. Set clusters.loginPlugin.image." -}}
{{- end -}}
{{- if and (or $clusters.tokens $plugin.image) (not $clusters.existingSecret) -}}
{{- fail "clusters.tokens and clusters.loginPlugin serve a kubeconfig. Name its Secret in clusters.existingSecret." -}}
{{- end -}}
{{- $files := dict -}}
{{- range $file, $audience := $clusters.tokens -}}
{{- if not (regexMatch "^\\w[\\w.-]*$" $file) -}}
{{- fail (printf "clusters.tokens has the key %q. Write a plain file name, such as east." $file) -}}
{{- end -}}
{{- if or (not $audience) (hasPrefix "https://kubernetes.default.svc" $audience) -}}
{{- fail (printf "clusters.tokens.%s would be valid in the hub itself. Write an audience of its own, such as %s."
  $file (print "reflector-" $file)) -}}
{{- end -}}
{{- with get $files $audience -}}
{{- fail (print "clusters.tokens." . " and clusters.tokens." $file " share an audience, "
  "so either cluster could log in to the other. Give each an audience of its own.") -}}
{{- end -}}
{{- $_ := set $files $audience $file -}}
{{- end -}}
{{- end -}}
