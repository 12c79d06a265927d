# For production. Copy this file, and fill in the first value.
configuration:
  controller:
    # NAME THE NAMESPACES THAT MAY HOLD SOURCES, as in [vault, cert-manager].
    # While this is empty, any namespace may, and an admission policy checks who pushes.
    sourceNamespaces: []
    targetNamespaces: ["!kube-*"]
    # Time to undo a slip, and more for a large one. To revoke access sooner, see "Deletions held" in docs/operations.md.
    deleteGrace: 5m
    massDeleteGrace: 15m

# A warm standby, on another node if there is one.
replicaCount: 2

networkPolicy:
  enabled: true

# The first two need the Prometheus Operator. Without it, helm install leaves them out, and says so.
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
grafanaDashboard:
  enabled: true
