# The defaults of 0.1.0's chart, which helm upgrade --reuse-values puts in place of the new ones.
image: {repository: reflector, tag: '', pullPolicy: IfNotPresent}
imagePullSecrets: []
nameOverride: ''
fullnameOverride: ''
namespaceOverride: ''
configuration:
  logging: {minimumLevel: Information}
  watcher: {timeout: '', excludedNamespaces: ''}
  kubernetes: {skipTlsVerify: false}
  controller:
    sourceNamespaces: []
    targetNamespaces: []
    watchNamespaces: []
    kinds: []
    deleteGrace: ''
    logFormat: ''
    watchTimeout: ''
    staleAfter: ''
    resyncPeriod: ''
    concurrency: ''
    kubeApiQps: ''
    pprofListen: ''
    kubeconfig: ''
    context: ''
containerPort: 8080
extraArgs: []
extraEnv: []
replicaCount: 1
revisionHistoryLimit: 10
leaderElection: {enabled: null, namespace: ''}
podDisruptionBudget: {enabled: true}
autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 100, targetCPUUtilizationPercentage: 80, targetMemoryUtilizationPercentage: null}
cron:
  enabled: false
  schedule: '*/15 * * * *'
  activeDeadlineSeconds: 600
  startingDeadlineSeconds: null
  suspend: false
  concurrencyPolicy: Forbid
  restartPolicy: Never
  successfulJobsHistoryLimit: 5
  failedJobsHistoryLimit: 5
  apiVersion: batch/v1
  securityContext: {}
rbac: {enabled: true}
serviceAccount:
  create: true
  name: ''
  annotations: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  capabilities:
    drop: [ALL]
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 30
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 2
resources:
  requests: {cpu: 10m, memory: 64Mi}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ''
volumes: []
volumeMounts: []
service:
  enabled: true
  annotations: {}
networkPolicy:
  enabled: false
  ingressFrom: []
  egress:
  - ports:
    - {port: 443, protocol: TCP}
    - {port: 6443, protocol: TCP}
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  selector: ''
  runbookUrl: docs/operations.md
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: '1'}
