{{- include "reflector.check" . }}
{{- if and .Values.podDisruptionBudget.enabled (include "reflector.replicated" .) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if include "reflector.clusterPredates" (dict "root" . "version" "1.27") }}
  # unhealthyPodEvictionPolicy is left out, as it needs Kubernetes 1.27.
  {{- else }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "reflector.selector" . | nindent 6 }}
{{- end }}
