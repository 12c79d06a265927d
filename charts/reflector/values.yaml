image:
  # -- `make install` sets it, and a released chart has its own.
  repository: reflector
  # -- Defaults to the chart's appVersion. It may carry a digest, as `1.2.3@sha256:…`.
  tag: ""
  # -- The image's pull policy.
  pullPolicy: IfNotPresent
# -- Secrets for pulling the image.
imagePullSecrets: []

# -- Replaces the chart's name in names and in the selector.
nameOverride: ""
# -- Replaces the name of every object.
fullnameOverride: ""
# -- Installs into this namespace instead of the release's.
namespaceOverride: ""

configuration:
  logging:
    # -- `debug`, `info`, `warn` or `error`, or one of Serilog's names.
    minimumLevel: Information
  watcher:
    # -- Seconds. It can only shorten the life of a watch.
    timeout: ""
    # -- Globs of namespaces whose sources and direct mirrors are ignored.
    excludedNamespaces: ""
  kubernetes:
    # -- Skips the check of the API server's certificate.
    skipTlsVerify: false
  # Each of these sets the flag of the same name. Blank leaves its default.
  controller:
    # -- `--source-namespaces`: globs, as a list or a string. `!glob` denies. Whoever can write there may push. While it names none, a policy checks who pushes.
    sourceNamespaces: []
    # -- `--target-namespaces`: globs, as a list or a string. `!glob` denies.
    targetNamespaces: []
    # -- `--watch-namespaces`: namespaces that exist. The chart then makes a Role in each, and nothing cluster-wide.
    watchNamespaces: []
    # -- `--kinds`: `secrets`, `configmaps` or both. The chart grants no right to one that is left out.
    kinds: []
    # -- `--delete-grace`, which is `5m` if this is empty. `0s` deletes at once.
    deleteGrace: ""
    # -- `--mass-delete-grace`, such as `15m`.
    massDeleteGrace: ""
    # -- `--mass-delete-threshold`.
    massDeleteThreshold: ""
    # -- `--attach-pull-secrets`. Only then does the chart grant rights to ServiceAccounts.
    attachPullSecrets: false
    # -- `--cluster-name`, which a hub's mirrors in other clusters carry.
    clusterName: ""
    # -- `--log-format`: `text` or `json`.
    logFormat: ""
    # -- `--watch-timeout`, such as `7s`.
    watchTimeout: ""
    # -- `--stale-after`, such as `30s`.
    staleAfter: ""
    # -- `--resync-period`, such as `10m`.
    resyncPeriod: ""
    # -- `--concurrency`.
    concurrency: ""
    # -- `--kube-api-qps`.
    kubeApiQps: ""
    # -- `--pprof-listen`, such as `127.0.0.1:6060`.
    pprofListen: ""
    # -- `--kubeconfig`, a path in one of `volumes`.
    kubeconfig: ""
    # -- `--context`.
    context: ""
# -- Sources that cannot be annotated, each as `{kind, namespace, name, annotations}`. A change rolls the pod.
sources: []
clusters:
  # -- A Secret beside the controller, with a kubeconfig whose contexts are the other clusters.
  existingSecret: ""
  # -- The kubeconfig's key in that Secret.
  key: kubeconfig
  # -- Projected tokens in `/var/run/reflector/tokens`, each as `file: audience`. Each lasts an hour.
  tokens: {}
  loginPlugin:
    # -- An image with static plugins. Setting it also gives the pod a writable `HOME` and `TMPDIR`.
    image: ""
    # -- Copies the plugins to `/plugins`, in an init container. If empty, an image volume shows the image there.
    command: []
admissionPolicies:
  # -- Makes the [ValidatingAdmissionPolicies](../../docs/security.md#admission-policies). Without them, the chart needs `sourceNamespaces` or `watchNamespaces`.
  enabled: true
  # -- More kinds whose operator annotates a Secret, each as [`{group, resource, annotations, secretName, operators}`](../../docs/security.md#operators).
  extraKinds: []
# -- The port of the probes and metrics.
containerPort: 8080
# -- More arguments for the controller.
extraArgs: []
# -- More environment variables for the controller.
extraEnv: []

# -- With more than one, the others stand by.
replicaCount: 1
# -- Old ReplicaSets to keep.
revisionHistoryLimit: 10
leaderElection:
  # -- (bool) Whether replicas take a Lease before they write.
  # @default -- as `rbac.enabled`
  enabled: null
  # -- Where the Lease is. Defaults to the controller's namespace.
  namespace: ""
podDisruptionBudget:
  # -- With more than one replica, lets only one be evicted at a time.
  enabled: true
autoscaling:
  # -- Adds a HorizontalPodAutoscaler. Only the leader writes, so more replicas add no speed.
  enabled: false
  # -- The fewest replicas.
  minReplicas: 1
  # -- The most replicas.
  maxReplicas: 100
  # -- Target use of the CPU request.
  targetCPUUtilizationPercentage: 80
  # -- (int) Target use of the memory request.
  targetMemoryUtilizationPercentage: null

cron:
  # -- Runs `--once` on a schedule, instead of a Deployment.
  enabled: false
  # -- When to run.
  schedule: "*/15 * * * *"
  # -- How long a run may take.
  activeDeadlineSeconds: 600
  # -- (int) How late a run may start.
  startingDeadlineSeconds: null
  # -- Pauses the schedule.
  suspend: false
  # -- What to do when a run overlaps the last.
  concurrencyPolicy: Forbid
  # -- The pod's restart policy.
  restartPolicy: Never
  # -- Finished Jobs to keep.
  successfulJobsHistoryLimit: 5
  # -- Failed Jobs to keep.
  failedJobsHistoryLimit: 5
  # -- The CronJob's API version.
  apiVersion: batch/v1
  # -- Merged over `podSecurityContext`.
  securityContext: {}

rbac:
  # -- Makes the roles and their bindings.
  enabled: true
  # -- Grants `list` on pods, Ingresses and Gateways, so that a mirror which is in use is not deleted.
  checkInUse: true
serviceAccount:
  # -- Makes the ServiceAccount.
  create: true
  # -- Defaults to the full name, or to `default` if none is made.
  name: ""
  # -- Annotations on the ServiceAccount.
  annotations: {}

# -- The pod's security context.
# @default -- non-root, `RuntimeDefault` seccomp
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# -- The container's security context.
# @default -- read-only root, no capabilities, no escalation
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  capabilities:
    drop: [ALL]

# -- Point it at liveness, or it kills a pod that only waits for the API server.
# @default -- `/healthz`, for up to a minute
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 30
# -- Fails only where a restart could help.
# @default -- `/healthz`, every 10 s
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 3
# -- Fails while a watcher or the Lease is stale.
# @default -- `/readyz`, every 5 s
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 2

# -- The container's resources. These suit 10,000 Secrets and ConfigMaps; docs/performance.md says what to add for more.
resources:
  requests:
    cpu: 10m
    memory: 64Mi

# -- Annotations on the pod.
podAnnotations: {}
# -- Labels on the pod.
podLabels: {}
# -- The pod's node selector.
nodeSelector: {}
# -- The pod's tolerations.
tolerations: []
# -- The pod's affinity.
affinity: {}
# -- If empty, several replicas prefer different nodes and zones.
topologySpreadConstraints: []
# -- The pod's priority class.
priorityClassName: ""
# -- Volumes for the pod.
volumes: []
# -- Mounts for the container.
volumeMounts: []

service:
  # -- Makes a Service for `/metrics`, which also lists unready pods.
  enabled: true
  # -- Annotations on the Service.
  annotations: {}
networkPolicy:
  # -- Limits the pod's traffic to its one port, to DNS and to the API server.
  enabled: false
  # -- Peers that may scrape. Empty allows any.
  ingressFrom: []
  # -- Allows DNS, without which the pod never gets ready where the API server's host is a name.
  dns: true
  # -- Egress rules, which must reach the API server, and those of any other clusters.
  # @default -- TCP 443 and 6443
  egress:
    - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]
serviceMonitor:
  # -- Makes a ServiceMonitor, unless the cluster is known to lack that CRD.
  enabled: false
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- Time between scrapes.
  interval: 30s
prometheusRule:
  # -- Makes a PrometheusRule with the alerts, unless the cluster is known to lack that CRD.
  enabled: false
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- Matchers for the controller's metrics. Defaults to `job="<full name>"`.
  selector: ""
  # -- Where your team reads the operations page. Each alert links to its entry there.
  runbookUrl: docs/operations.md
grafanaDashboard:
  # -- Makes a ConfigMap with a dashboard.
  enabled: false
  # -- Labels by which Grafana's sidecar finds it.
  # @default -- `grafana_dashboard: "1"`
  labels:
    grafana_dashboard: "1"
