{{/* What the chart knows of the cluster. A test renders "true" or nothing. */}}

{{/*
Whether the cluster is known to be older than a version, from root and version.

helm template sees no cluster. Helm 3 then makes up a version: 1.20, or the one that Helm was built with.
*/}}
{{- define "reflector.clusterPredates" -}}
{{- $cluster := .root.Capabilities -}}
{{- $helm := semver $cluster.HelmVersion.Version -}}
{{- $madeUp := list "v1.20.0" (printf "v1.%d.0" (add $helm.Minor 15)) -}}
{{- $isMadeUp := and (eq $helm.Major 3) (has $cluster.KubeVersion.Version $madeUp) -}}
{{- $isKnown := or (not $isMadeUp) (include "reflector.clusterListsKinds" .root) -}}
{{- if and $isKnown (semverCompare (printf "<%s.0-0" .version) $cluster.KubeVersion.Version) }}true{{ end -}}
{{- end -}}

{{/* Whether the cluster's kinds are known: to helm install, and to helm template as Argo CD runs it. */}}
{{- define "reflector.clusterListsKinds" -}}
{{- if .Capabilities.APIVersions.Has "v1/Service" }}true{{ end -}}
{{- end -}}
