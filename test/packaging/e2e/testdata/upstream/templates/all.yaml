{{- $name := contains "reflector" .Release.Name | ternary .Release.Name (print .Release.Name "-reflector") }}
{{- $selector := dict "app.kubernetes.io/name" "reflector" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}}
rules:
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: ["*"]}
  - {apiGroups: [""], resources: [namespaces], verbs: [watch, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata: {labels: {{ $selector }}}
    spec:
      serviceAccountName: {{ $name }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: reflector
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          securityContext: {{ toJson .Values.securityContext }}
          env: [{name: ES_Serilog__MinimumLevel__Default, value: {{ .Values.configuration.logging.minimumLevel }}}]
          ports: [{name: http, containerPort: 8080, protocol: TCP}]
