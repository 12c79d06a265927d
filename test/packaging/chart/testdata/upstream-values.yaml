# Every value of emberstack's chart, and some that it never had but that real files hold.
replicaCount: 2
image: {repository: registry.example.com/reflector, tag: "1.2.3@sha256:0000000000000000000000000000000000000000000000000000000000000000", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
nameOverride: mirror
configuration:
  logging: {minimumLevel: debug}
  watcher: {timeout: 600, excludedNamespaces: "kube-*,ci-?"}
  kubernetes: {skipTlsVerify: true}
rbac: {enabled: true}
serviceAccount: {create: true, name: robot, annotations: {example.com/role: reflector}}
podAnnotations: {example.com/note: kept}
podLabels: {team: platform}
extraEnv: [{name: TZ, value: UTC}]
podSecurityContext: {fsGroup: 2000}
securityContext: {runAsUser: 1000}
livenessProbe: {httpGet: {path: /health/live}}
readinessProbe: {httpGet: {path: /health/ready}}
startupProbe: {failureThreshold: 7}
resources: {limits: {memory: 128Mi}}
autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 3, targetCPUUtilizationPercentage: 70, targetMemoryUtilizationPercentage: 60}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}]}}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
priorityClassName: system-cluster-critical
volumes: [{name: scratch, emptyDir: {}}]
volumeMounts: [{name: scratch, mountPath: /scratch}]
cron:
  schedule: "0 * * * *"
  activeDeadlineSeconds: 60
  securityContext: {runAsUser: 1234}
  suspend: true
  concurrencyPolicy: Replace
  apiVersion: batch/v1
  restartPolicy: OnFailure
  startingDeadlineSeconds: 30
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2

serviceMonitor: {enabled: true, scrapeTimeout: 10s}
prometheusRule: {enabled: true}
revisionHistoryLimit: 3
crds: {enabled: true}
