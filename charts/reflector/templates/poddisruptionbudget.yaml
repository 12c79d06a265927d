{{- include "reflector.check" . }}
{{- if and .Values.podDisruptionBudget.enabled (include "reflector.replicated" .) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "reflector.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27-0" .Capabilities.KubeVersion.Version }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "reflector.selector" . | nindent 6 }}
{{- end }}
