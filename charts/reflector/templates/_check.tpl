{{/* Every template starts with this, so that its message comes before any nil pointer's. */}}
{{- define "reflector.check" -}}
{{- if not (hasKey .Values "leaderElection") -}}
{{- fail "--reuse-values keeps the defaults of emberstack's chart, and drops this one's. Use --reset-then-reuse-values instead (Helm 3.14 or later)." -}}
{{- end -}}
{{- if regexMatch "(^|/)emberstack/kubernetes-reflector([:@]|$)" .Values.image.repository -}}
{{- fail (printf "image.repository is still emberstack's image (%s), which this chart cannot run. Use make install, or set image.repository and image.tag to Reflector's image." .Values.image.repository) -}}
{{- end -}}
{{- /* Unknown keys are tolerated, but a limit in the wrong place would silently be none. */ -}}
{{- range $place := concat (list .Values .Values.configuration) (values (omit .Values.configuration "controller")) -}}
{{- range $limit := list "sourceNamespaces" "targetNamespaces" "watchNamespaces" "kinds" "attachPullSecrets" -}}
{{- if and (kindIs "map" $place) (hasKey $place $limit) -}}
{{- fail (printf "%s has no effect where it is. Write configuration.controller.%s." $limit $limit) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if and (.Values.clusters | default dict).existingSecret (not (and .Values.configuration.controller.clusterName .Values.configuration.controller.sourceNamespaces)) -}}
{{- fail "clusters.existingSecret needs configuration.controller.clusterName and configuration.controller.sourceNamespaces." -}}
{{- end -}}
{{- include "reflector.checkLogins" . -}}
{{- include "reflector.checkPolicies" . -}}
{{- /* The schema could hold these patterns, but Helm would answer a mistake with the raw pattern. */ -}}
{{- $duration := list "^(([0-9.]+(ms|s|m|h))+|0)?$" "a duration, such as 30s or 5m" -}}
{{- $count := list "^[0-9]*$" "a whole number" -}}
{{- $globs := list "^[a-z0-9*?!, -]*$" "globs, such as app-* or !kube-*, and no regular expressions" -}}
{{- $forms := dict
  "minimumLevel" (list "(?i)^(verbose|debug|info|information|warn|warning|error|fatal)?$" "debug, info, warn or error")
  "timeout" (list "^[0-9.e+]*$" "a number of seconds")
  "sourceNamespaces" $globs "targetNamespaces" $globs
  "watchNamespaces" (list "^[a-z0-9, -]*$" "plain names of namespaces")
  "kinds" (list "^((secrets|configmaps)[, ]*)*$" "secrets, configmaps or both")
  "deleteGrace" $duration "massDeleteGrace" $duration "watchTimeout" $duration "staleAfter" $duration "resyncPeriod" $duration
  "massDeleteThreshold" $count "concurrency" $count "kubeApiQps" (list "^[0-9.]*$" "a number")
-}}
{{- range $group := list "logging" "watcher" "controller" -}}
{{- range $key, $value := get $.Values.configuration $group | default dict -}}
{{- $text := include "reflector.joined" $value -}}
{{- with get $forms $key -}}
{{- if not (regexMatch (first .) $text) -}}
{{- fail (printf "configuration.%s.%s is %q. Write %s." $group $key $text (last .)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
