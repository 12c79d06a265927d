# With the other files here, this gives each value of an earlier release's chart something other than its default.
image: {repository: registry.example.com/reflector, tag: 1.2.3, pullPolicy: Always}
imagePullSecrets: [{name: pull}]
nameOverride: mirror
fullnameOverride: copier
namespaceOverride: elsewhere
configuration:
  logging: {minimumLevel: Debug}
  watcher: {timeout: 600, excludedNamespaces: "kube-*"}
  kubernetes: {skipTlsVerify: true}
  controller:
    sourceNamespaces: [vault, "!ci-*"]
    targetNamespaces: "app-*"
    watchNamespaces: [vault]
    kinds: [secrets]
    deleteGrace: 5m
    logFormat: json
    watchTimeout: 10s
    staleAfter: 2m
    resyncPeriod: 1h
    concurrency: 4
    kubeApiQps: 50.5
    pprofListen: 127.0.0.1:6060
    kubeconfig: /scratch/kubeconfig
    context: other
containerPort: 9090
extraArgs: [--log-level=warn]
extraEnv: [{name: TZ, value: UTC}]
replicaCount: 2
revisionHistoryLimit: 3
leaderElection: {enabled: true, namespace: leases}
podDisruptionBudget: {enabled: true}
autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 3, targetCPUUtilizationPercentage: 70, targetMemoryUtilizationPercentage: 60}
cron:
  enabled: false
  schedule: "0 * * * *"
  activeDeadlineSeconds: 60
  startingDeadlineSeconds: 30
  suspend: true
  concurrencyPolicy: Replace
  restartPolicy: OnFailure
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  apiVersion: batch/v1beta1
  securityContext: {runAsUser: 1234}
rbac: {enabled: true}
serviceAccount: {create: true, name: robot, annotations: {example.com/role: reflector}}
podSecurityContext: {fsGroup: 2000}
securityContext: {runAsUser: 1000}
startupProbe: {failureThreshold: 7}
livenessProbe: {httpGet: {path: /health/live}}
readinessProbe: {httpGet: {path: /health/ready}}
resources: {requests: {cpu: 20m, memory: 100Mi}, limits: {memory: 128Mi}}
podAnnotations: {example.com/note: kept}
podLabels: {team: platform}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: fast, operator: Exists}]}]}}}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
priorityClassName: system-cluster-critical
volumes: [{name: scratch, emptyDir: {}}]
volumeMounts: [{name: scratch, mountPath: /scratch}]
service: {enabled: true, annotations: {example.com/scrape: "true"}}
networkPolicy:
  enabled: true
  ingressFrom: [{podSelector: {matchLabels: {app: prometheus}}}]
  egress: [{ports: [{port: 8443, protocol: TCP}]}]
serviceMonitor: {enabled: true, labels: {release: monitors}, interval: 15s}
prometheusRule: {enabled: true, labels: {release: rules}, selector: 'job="mine"', runbookUrl: https://example.com/runbook}
grafanaDashboard: {enabled: true, labels: {folder: platform}}
