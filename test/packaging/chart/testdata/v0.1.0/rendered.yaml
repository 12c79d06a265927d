# Each object that 0.1.0's chart made of values.yaml, less what those do not decide.
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: copier, namespace: elsewhere}
  spec:
    podSelector:
      matchLabels: {app.kubernetes.io/name: mirror, app.kubernetes.io/instance: reflector}
    policyTypes: [Ingress, Egress]
    ingress:
    - ports:
      - {port: http, protocol: TCP}
      from:
      - podSelector:
          matchLabels: {app: prometheus}
    egress:
    - ports:
      - {port: 8443, protocol: TCP}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: copier, namespace: elsewhere}
  spec:
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
    selector:
      matchLabels: {app.kubernetes.io/name: mirror, app.kubernetes.io/instance: reflector}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: robot
    namespace: elsewhere
    annotations: {example.com/role: reflector}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: copier
    namespace: elsewhere
    labels: {folder: platform, grafana_dashboard: '1'}
  data: {reflector.json: '*'}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: copier, namespace: vault}
  rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: copier-lease, namespace: leases}
  rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [copier]
    verbs: [get, update]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: copier, namespace: vault}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: copier}
  subjects:
  - {kind: ServiceAccount, name: robot, namespace: elsewhere}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: copier-lease, namespace: leases}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: copier-lease}
  subjects:
  - {kind: ServiceAccount, name: robot, namespace: elsewhere}
- apiVersion: v1
  kind: Service
  metadata:
    name: copier
    namespace: elsewhere
    annotations: {example.com/scrape: 'true'}
  spec:
    publishNotReadyAddresses: true
    selector: {app.kubernetes.io/name: mirror, app.kubernetes.io/instance: reflector}
    ports:
    - {name: http, port: 8080, targetPort: http}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: copier, namespace: elsewhere}
  spec:
    revisionHistoryLimit: 3
    selector:
      matchLabels: {app.kubernetes.io/name: mirror, app.kubernetes.io/instance: reflector}
    template:
      metadata:
        labels: {app.kubernetes.io/instance: reflector, app.kubernetes.io/name: mirror, team: platform}
        annotations: {example.com/note: kept}
      spec:
        serviceAccountName: robot
        securityContext:
          fsGroup: 2000
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        imagePullSecrets:
        - {name: pull}
        priorityClassName: system-cluster-critical
        nodeSelector: {pool: system}
        tolerations:
        - {operator: Exists}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - {key: fast, operator: Exists}
        topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}
        volumes:
        - emptyDir: {}
          name: scratch
        containers:
        - name: reflector
          image: registry.example.com/reflector:1.2.3
          imagePullPolicy: Always
          args: ['--listen=:9090', --leader-elect, --leader-elect-namespace=leases, --leader-elect-lease=copier, --concurrency=4, --context=other, --delete-grace=5m,
            --kinds=secrets, --kube-api-qps=50.5, --kubeconfig=/scratch/kubeconfig, --log-format=json, '--pprof-listen=127.0.0.1:6060', --resync-period=1h,
            '--source-namespaces=vault,!ci-*', --stale-after=2m, --target-namespaces=app-*, --watch-namespaces=vault, --watch-timeout=10s, --log-level=warn]
          env:
          - {name: ES_Serilog__MinimumLevel__Default, value: Debug}
          - {name: ES_Reflector__Watcher__Timeout, value: '600'}
          - {name: ES_Reflector__Watcher__ExcludedNamespaces, value: kube-*}
          - {name: ES_Ignite__KubernetesClient__SkipTlsVerify, value: 'true'}
          - {name: TZ, value: UTC}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
          - {name: http, containerPort: 9090, protocol: TCP}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 1000
          resources:
            limits: {memory: 128Mi}
            requests: {cpu: 20m, memory: 100Mi}
          volumeMounts:
          - {mountPath: /scratch, name: scratch}
          startupProbe:
            failureThreshold: 7
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            failureThreshold: 3
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            failureThreshold: 2
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: copier, namespace: elsewhere}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: copier}
    minReplicas: 2
    maxReplicas: 3
    metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    - type: Resource
      resource:
        name: memory
        target: {type: Utilization, averageUtilization: 60}
- apiVersion: monitoring.coreos.com/v1
  kind: PrometheusRule
  metadata:
    name: copier
    namespace: elsewhere
    labels: {release: rules}
  spec:
    groups:
    - name: reflector
      rules:
      - alert: ReflectorWatcherStale
        annotations: {runbook_url: 'https://example.com/runbook#watcher-stale'}
      - {alert: ReflectorNoLeader}
      - {alert: ReflectorAbsent}
      - {alert: ReflectorMirrorsOutOfSync}
      - {alert: ReflectorResyncRepaired}
      - {alert: ReflectorCertificateExpiring}
- apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    name: copier
    namespace: elsewhere
    labels: {release: monitors}
  spec:
    selector:
      matchLabels: {app.kubernetes.io/name: mirror, app.kubernetes.io/instance: reflector}
    endpoints:
    - {port: http, interval: 15s, honorLabels: true}
