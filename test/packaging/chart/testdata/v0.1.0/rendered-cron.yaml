# Each object that 0.1.0's chart made of values.yaml and values-cron.yaml, less what those do not decide.
- kind: NetworkPolicy
  metadata: {name: copier}
- kind: ServiceAccount
  metadata: {name: robot}
- kind: ConfigMap
  metadata: {name: copier}
- kind: Role
  metadata: {name: copier}
- kind: RoleBinding
  metadata: {name: copier}
- apiVersion: batch/v1beta1
  kind: CronJob
  metadata: {name: copier, namespace: elsewhere}
  spec:
    schedule: 0 * * * *
    suspend: true
    concurrencyPolicy: Replace
    successfulJobsHistoryLimit: 1
    failedJobsHistoryLimit: 2
    startingDeadlineSeconds: 30
    jobTemplate:
      spec:
        activeDeadlineSeconds: 60
        template:
          spec:
            restartPolicy: OnFailure
            securityContext:
              fsGroup: 2000
              runAsNonRoot: true
              runAsUser: 1234
              seccompProfile: {type: RuntimeDefault}
            containers:
            - args: [--once, --concurrency=4, --context=other, --delete-grace=5m, --kinds=secrets, --kube-api-qps=50.5, --kubeconfig=/scratch/kubeconfig,
                --log-format=json, '--pprof-listen=127.0.0.1:6060', --resync-period=1h, '--source-namespaces=vault,!ci-*', --stale-after=2m, --target-namespaces=app-*,
                --watch-namespaces=vault, --watch-timeout=10s, --log-level=warn]
