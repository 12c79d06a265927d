{{/*
Why one of the Prometheus Operator's objects is not made although its value is on, or nothing, from root and kind.

helm template sees no cluster, so it renders what was asked for.
*/}}
{{- define "reflector.whyLeftOut" -}}
{{- $enabled := (get .root.Values (untitle .kind)).enabled -}}
{{- $hasCRD := .root.Capabilities.APIVersions.Has (print "monitoring.coreos.com/v1/" .kind) -}}
{{- if and $enabled .root.Values.cron.enabled -}}
No {{ .kind }} was made, as a CronJob serves no metrics.
{{- else if and $enabled (include "reflector.clusterListsKinds" .root) (not $hasCRD) -}}
No {{ .kind }} was made, as the cluster has no {{ .kind }} CRD. Install the Prometheus Operator, and upgrade again.
{{- end -}}
{{- end -}}
