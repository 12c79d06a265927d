replicaCount: 1
image: {repository: docker.io/emberstack/kubernetes-reflector, tag: "9.0.0", pullPolicy: IfNotPresent}
cron: {enabled: false}
rbac: {enabled: true}
serviceAccount: {create: true}
autoscaling: {enabled: false}
configuration:
  logging: {minimumLevel: Information}
  watcher: {timeout: "", excludedNamespaces: ""}
  kubernetes: {skipTlsVerify: false}
podSecurityContext: {fsGroup: 2000}
securityContext: {runAsNonRoot: true, runAsUser: 1000}
